// Implements ThreadPool with one queue under one mutex.
#include "base/threads/thread_pool.h"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

namespace shard {

struct ThreadPool::State : std::enable_shared_from_this<State> {
  Options options;
  std::mutex mutex;
  std::condition_variable task_added;
  std::condition_variable became_idle;
  std::deque<Task> queue;
  std::vector<std::thread> threads;
  std::size_t running = 0;
  bool closing = false;
  std::exception_ptr failure;

  // All but serve() need the mutex.
  void start_threads(std::size_t new_tasks) {
    try {
      const std::size_t wanted = std::min(running + queue.size() + new_tasks, options.max_threads);
      while (!closing && threads.size() < wanted) {
        threads.emplace_back([state = shared_from_this()] { state->serve(); });
      }
    } catch (const std::system_error&) {
      if (!threads.empty()) options.max_threads = threads.size();
    }
  }
  void push(Task task) {
    queue.insert(options.newest_first ? queue.begin() : queue.end(), std::move(task));
    task_added.notify_one();
  }
  bool try_push(Task task) {
    if (closing) return true;
    start_threads(1);
    if (threads.empty()) return false;
    push(std::move(task));
    return true;
  }

  void serve() {
    std::unique_lock lock(mutex);
    while (true) {
      task_added.wait(lock, [this] { return closing || !queue.empty(); });
      if (closing) return;
      run_next(lock);
    }
  }

  void run_next(std::unique_lock<std::mutex>& lock) {
    Task task = std::move(queue.front());
    queue.pop_front();
    ++running;
    lock.unlock();
    std::exception_ptr thrown;
    try {
      task();
    } catch (...) {
      thrown = std::current_exception();
    }
    task = nullptr;
    lock.lock();
    if (thrown && !failure) {
      failure = thrown;
      closing = true;
    }
    if (--running == 0) became_idle.notify_all();
  }
};

ThreadPool::ThreadPool(Options options) : state_(std::make_shared<State>()) {
  state_->options = options;
}

ThreadPool::~ThreadPool() {
  std::unique_lock lock(state_->mutex);
  state_->closing = true;
  state_->queue.clear();  // now, because a running task may be waiting for one of their futures
  state_->task_added.notify_all();
  const bool is_stuck = state_->options.abandon_stuck_threads &&
                        !state_->became_idle.wait_for(lock, std::chrono::seconds(1),
                                                      [this] { return state_->running == 0; });
  lock.unlock();
  for (std::thread& thread : state_->threads) is_stuck ? thread.detach() : thread.join();
}

bool ThreadPool::try_add(Task task) {
  const std::scoped_lock lock(state_->mutex);
  return state_->try_push(std::move(task));
}

void ThreadPool::add(Task task) {
  const std::scoped_lock lock(state_->mutex);
  if (state_->closing) return;
  state_->start_threads(1);
  state_->push(std::move(task));
}

bool ThreadPool::add_if_idle(const Task& task) {
  const std::scoped_lock lock(state_->mutex);
  const bool is_full = state_->running + state_->queue.size() >= state_->options.max_threads;
  return (!is_full || state_->closing) && state_->try_push(task);
}

void ThreadPool::raise_max_threads(std::size_t max_threads) {
  const std::scoped_lock lock(state_->mutex);
  state_->options.max_threads = std::max(state_->options.max_threads, max_threads);
  state_->start_threads(0);
}

std::size_t ThreadPool::queued_tasks() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->queue.size();
}

void ThreadPool::wait() {
  std::unique_lock lock(state_->mutex);
  while (state_->threads.empty() && !state_->closing && !state_->queue.empty())
    state_->run_next(lock);
  state_->became_idle.wait(
      lock, [this] { return state_->running == 0 && (state_->queue.empty() || state_->closing); });
  if (state_->failure) std::rethrow_exception(state_->failure);
}

}  // namespace shard
