#include "core/task_pool.h"

#include <system_error>

namespace shard {

TaskPool::~TaskPool() {
  const std::scoped_lock lock(mutex_);
  closing_ = true;
  work_arrived_.notify_all();
}

void TaskPool::add(Task task) {
  const std::scoped_lock lock(mutex_);
  push(std::move(task));
}

bool TaskPool::add_if_idle(const Task& task) {
  const std::scoped_lock lock(mutex_);
  if (running_ + waiting_.size() >= max_threads_ && !closing_) return false;
  push(task);
  return true;
}

void TaskPool::offer(const Task& task) {
  if (!add_if_idle(task)) task();
}

void TaskPool::widen(std::size_t max_threads) {
  const std::scoped_lock lock(mutex_);
  max_threads_ = std::max(max_threads_, max_threads);
  start_threads();
}

std::size_t TaskPool::waiting() {
  const std::scoped_lock lock(mutex_);
  return waiting_.size();
}

void TaskPool::push(Task task) {
  if (closing_) return;
  waiting_.push_back(std::move(task));
  work_arrived_.notify_one();
  start_threads();
}

void TaskPool::start_threads() {
  try {
    while (!closing_ && threads_.size() < std::min(running_ + waiting_.size(), max_threads_)) {
      threads_.emplace_back([this] { serve(); });
    }
  } catch (const std::system_error&) {
    if (threads_.empty()) throw;
    max_threads_ = threads_.size();  // the process is at its limit; those it has will do
  }
}

void TaskPool::wait() {
  std::unique_lock lock(mutex_);
  work_done_.wait(lock, [this] { return running_ == 0 && (waiting_.empty() || closing_); });
  if (failure_) std::rethrow_exception(failure_);
}

void TaskPool::serve() {
  std::unique_lock lock(mutex_);
  while (true) {
    work_arrived_.wait(lock, [this] { return closing_ || !waiting_.empty(); });
    if (closing_) return;
    Task task = std::move(waiting_.back());
    waiting_.pop_back();
    ++running_;
    lock.unlock();
    std::exception_ptr failure;
    try {
      task();
    } catch (...) {
      failure = std::current_exception();
    }
    task = nullptr;
    lock.lock();
    if (failure && !failure_) {
      failure_ = failure;
      closing_ = true;
    }
    if (--running_ == 0) work_done_.notify_all();
  }
}

}  // namespace shard
