#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace shard {

/// Threads for tasks that block in system calls, which must not occupy the job's CPU workers.
/// Threads start as the work calls for them. Tasks may add tasks; the newest runs first.
class TaskPool {
 public:
  using Task = std::function<void()>;

  explicit TaskPool(std::size_t max_threads) : max_threads_(max_threads) {}
  /// Drops the tasks that have not begun, and waits for the others.
  ~TaskPool();

  void add(Task task);
  /// Queues `task` if a thread is free for it, and tells whether one was.
  bool add_if_idle(const Task& task);
  /// The same, but otherwise runs it here.
  void offer(const Task& task);
  void widen(std::size_t max_threads);
  /// Tasks that have not begun.
  [[nodiscard]] std::size_t waiting();
  /// Returns when no task is left. Rethrows the first exception, after which no task begins.
  void wait();

 private:
  void push(Task task);
  void start_threads();
  void serve();

  std::size_t max_threads_;
  std::mutex mutex_;
  std::condition_variable work_arrived_;
  std::condition_variable work_done_;
  std::vector<Task> waiting_;
  std::size_t running_ = 0;
  bool closing_ = false;
  std::exception_ptr failure_;
  std::vector<std::jthread> threads_;  // last, so they are joined while the rest still stands
};

}  // namespace shard
