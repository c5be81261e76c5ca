// ThreadPool: threads for work that blocks in system calls. CPU work goes to the Job's threads.
#pragma once

#include <cstddef>
#include <functional>
#include <future>
#include <memory>
#include <type_traits>
#include <utility>

namespace shard {

/// Starts threads as tasks need them, and makes do with fewer if the process is at its thread
/// limit. Tasks may add tasks. Thread-safe.
class ThreadPool {
 public:
  using Task = std::function<void()>;
  struct Options {
    std::size_t max_threads = 1;  ///< With 0, submit() runs each task on the calling thread.
    bool newest_first = false;    ///< Depth first, which keeps the queue of a tree walk short.
    /// Destruction waits one second at most, since a call on a dead mount may never return. Each
    /// task must then own everything that it uses.
    bool abandon_stuck_threads = false;
  };

  explicit ThreadPool(Options options);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  /// Drops the tasks that have not started, and waits for the running ones.
  ~ThreadPool();

  /// If `task` throws, no further task starts, and wait() rethrows the exception. In a pool without
  /// threads, wait() runs the tasks.
  void add(Task task);
  /// Like add(), but returns false instead if the pool has no thread and cannot start one.
  bool try_add(Task task);
  /// Adds `task` only if a thread is free for it, and returns whether one was.
  bool add_if_idle(const Task& task);
  /// Runs `task` on a free thread, or else on the calling thread.
  void add_or_run(const Task& task) {
    if (!add_if_idle(task)) task();
  }
  /// The future gets the result or the exception, and is broken if the task is dropped. `work` is
  /// destroyed before the future is ready, so whoever waits finds its buffers released.
  template <class Work, class Result = std::invoke_result_t<Work>>
  std::future<Result> submit(Work work) {
    const auto task = std::make_shared<std::packaged_task<Result()>>(
        [owned = std::make_unique<Work>(std::move(work))]() mutable {
          return (*std::exchange(owned, nullptr))();
        });
    std::future<Result> result = task->get_future();
    if (!try_add([task] { (*task)(); })) (*task)();
    return result;
  }

  void raise_max_threads(std::size_t max_threads);
  [[nodiscard]] std::size_t queued_tasks() const;
  /// Returns when no task is left. Rethrows the first exception of a task from add().
  void wait();

 private:
  struct State;

  std::shared_ptr<State> state_;  ///< Shared with the threads, which may outlive the pool.
};

}  // namespace shard
