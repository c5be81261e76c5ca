#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace shard {

/// Threads that all run at once, and so may wait for each other, which oneTBB's tasks may not. The
/// first exception stops the others. Destruction stops and joins them.
class ThreadGroup {
 public:
  using Work = std::function<void(const std::stop_token&)>;

  ThreadGroup() = default;
  ThreadGroup(const ThreadGroup&) = delete;
  ThreadGroup& operator=(const ThreadGroup&) = delete;
  ~ThreadGroup() { stop_.request_stop(); }

  void start(Work work);
  /// Returns whether all have ended, or one has failed.
  bool wait_for(double seconds);
  /// Stops and joins them, and rethrows the first exception.
  void finish();

 private:
  std::stop_source stop_;
  std::mutex mutex_;
  std::condition_variable ended_;
  std::size_t endings_ = 0;
  std::exception_ptr failure_;
  std::vector<std::jthread> threads_;  // last, so they are joined while the rest still stands
};

}  // namespace shard
