// EngineSelector: chooses a job's I/O engines at run time, and owns them.
#pragma once

#include "base/threads/job.h"
#include "io/engine/engine.h"

namespace shard {

/// Opening or examining a local file takes microseconds. Slower calls must overlap.
inline constexpr double slow_call_seconds = 200e-6;

/// How many files a job may hold open for one purpose, well within the process's limit.
unsigned descriptor_allowance();

/// Thread-safe.
class EngineSelector {
 public:
  static constexpr unsigned max_queue_depth = 256;

  /// Starts at most `threads` rings, and keeps at most `depth` requests in flight. Throws Error if
  /// io_uring is required and unavailable.
  EngineSelector(IoEngine wanted, unsigned threads, unsigned depth = max_queue_depth);
  explicit EngineSelector(const Job& job) : EngineSelector(job.io(), job.threads()) {}

  /// The best engine for data that is already in memory, or else for data on a device.
  Engine& choose(bool in_memory);

 private:
  Engine& queued();

  IoEngine wanted_;
  unsigned threads_;
  unsigned depth_;
  std::unique_ptr<Engine> inline_ = make_inline_engine();
  std::mutex mutex_;
  std::unique_ptr<Engine> queued_;
};

}  // namespace shard
