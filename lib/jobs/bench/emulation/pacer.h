// Pacer: lets threads feed a GpuEmulator, and blocks each while its rank's queue is full.
#pragma once

#include <condition_variable>
#include <mutex>
#include <stop_token>

#include "base/stopwatch.h"
#include "jobs/bench/emulation/gpu_emulator.h"

namespace shard {

/// A run's time in seconds. Thread-safe. Tests substitute a fake.
class RunClock {
 public:
  virtual ~RunClock() = default;
  [[nodiscard]] virtual double now() const { return stopwatch_.seconds(); }
  /// Returns early once `stop` is requested.
  virtual void sleep_until(double time, const std::stop_token& stop);

 private:
  Stopwatch stopwatch_;
};

/// Thread-safe. The clock must outlive the Pacer.
class Pacer {
 public:
  Pacer(const Balance& balance, RunClock& clock) : clock_(clock), emulator_(balance) {}

  /// Returns when all the samples are queued, or `stop` is requested.
  void deliver(std::size_t rank, std::uint64_t samples, const std::stop_token& stop);

  [[nodiscard]] Activity activity() const;
  [[nodiscard]] Emulation report() const;

 private:
  RunClock& clock_;
  mutable std::mutex mutex_;
  std::condition_variable_any step_scheduled_;
  GpuEmulator emulator_;
};

}  // namespace shard
