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
  virtual void sleep_until(double time, const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_for(lock, stop, std::chrono::duration<double>(time - now()),
                                           [] { return false; });
  }

 private:
  Stopwatch stopwatch_;
};

/// Thread-safe. The clock must outlive the Pacer.
class Pacer {
 public:
  Pacer(const Balance& balance, RunClock& clock) : clock_(clock), emulator_(balance) {}

  /// Returns when all the samples are queued, or `stop` is requested.
  void deliver(std::size_t rank, std::uint64_t samples, const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (samples > 0) {
      const std::optional<double> now = time_with_room(lock, rank, stop);
      if (!now) return;
      const std::uint64_t steps = emulator_.scheduled_steps();
      samples -= emulator_.deliver(rank, samples, *now);
      if (emulator_.scheduled_steps() != steps) step_scheduled_.notify_all();
    }
  }

  /// Returns when the rank's queue has room, or `stop` is requested.
  void await_room(std::size_t rank, const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    time_with_room(lock, rank, stop);
  }

  [[nodiscard]] Activity activity() const {
    const std::scoped_lock lock(mutex_);
    return emulator_.activity(clock_.now());
  }
  [[nodiscard]] Emulation report() const {
    const std::scoped_lock lock(mutex_);
    return emulator_.report(clock_.now());
  }

 private:
  /// Waits for room, and returns the time. Returns nothing once `stop` is requested.
  std::optional<double> time_with_room(std::unique_lock<std::mutex>& lock, std::size_t rank,
                                       const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      const std::optional<double> room = emulator_.room_at(rank);
      const double now = clock_.now();
      if (!room) {
        step_scheduled_.wait(lock, stop, [&] { return emulator_.room_at(rank).has_value(); });
      } else if (*room > now) {
        lock.unlock();
        clock_.sleep_until(*room, stop);
        lock.lock();
      } else {
        return now;
      }
    }
    return std::nullopt;
  }

  RunClock& clock_;
  mutable std::mutex mutex_;
  std::condition_variable_any step_scheduled_;
  GpuEmulator emulator_;
};

}  // namespace shard
