#include "base/threads/thread_group.h"

namespace shard {

void ThreadGroup::start(Work work) {
  threads_.emplace_back([this, work = std::move(work)] {
    std::exception_ptr failure;
    try {
      work(stop_.get_token());
    } catch (...) {
      failure = std::current_exception();
    }
    const std::scoped_lock lock(mutex_);
    if (!failure_) failure_ = failure;
    ++endings_;
    ended_.notify_one();
  });
}

bool ThreadGroup::wait_for(double seconds) {
  std::unique_lock lock(mutex_);
  return ended_.wait_for(lock, std::chrono::duration<double>(seconds),
                         [&] { return endings_ == threads_.size() || failure_; });
}

void ThreadGroup::finish() {
  stop_.request_stop();
  for (std::jthread& thread : threads_) thread.join();
  if (failure_) std::rethrow_exception(failure_);
}

}  // namespace shard
