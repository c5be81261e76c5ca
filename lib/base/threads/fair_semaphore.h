#pragma once

#include <condition_variable>
#include <mutex>

namespace shard {

/// Lets no more threads compute at once than --threads allows, however many the ranks need. They
/// get their turns in the order in which they asked, so that no rank starves. Use it as a mutex.
class FairSemaphore {
 public:
  explicit FairSemaphore(unsigned count) : admitted_(count) {}

  void lock() {
    std::unique_lock lock(mutex_);
    const std::uint64_t turn = asked_++;
    freed_.wait(lock, [&] { return turn < admitted_; });
  }

  void unlock() {
    const std::scoped_lock lock(mutex_);
    ++admitted_;
    freed_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable freed_;
  std::uint64_t asked_ = 0;
  std::uint64_t admitted_;
};

}  // namespace shard
