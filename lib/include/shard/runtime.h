// Runtime: a job's threads, memory, I/O engine, cancellation and progress. None changes its output.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <string_view>

namespace shard {

/// The library's version, as in `0.1.0`.
std::string_view version();

/// 1 GiB, or half of the cgroup's memory limit if that is less.
std::uint64_t default_memory_bytes();

enum class IoEngine : std::uint8_t {
  automatic,  ///< Blocking calls for cached data; otherwise io_uring if it works, else threads.
  uring,
  threads,
};

struct Progress {
  std::string_view step;  ///< For display, such as `scanning`. Names may change in a release.
  std::uint64_t items = 0;
  std::uint64_t bytes = 0;
  std::uint64_t total_bytes = 0;  ///< 0 while unknown.
  double seconds = 0;             ///< Since this step began.
  double total_seconds = 0;       ///< 0 unless the step lasts a set time.
};

struct Runtime {
  unsigned threads = 0;  ///< 0 takes every CPU that the affinity mask and cgroup quota allow.
  IoEngine io = IoEngine::automatic;
  std::uint64_t memory_bytes = default_memory_bytes();
  /// Setting the flag, from any thread or a signal handler, ends the job with an Error.
  const std::atomic<bool>* cancel = nullptr;
  /// Called about ten times a second, on a thread of its own. It must not throw.
  std::function<void(const Progress&)> on_progress;
  /// A job that writes stops at a warning, with an Error of the kind `data`, and publishes nothing.
  bool strict = false;
};

}  // namespace shard
