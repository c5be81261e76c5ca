// FairSemaphore: admits a fixed number of threads at a time, first come, first served.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>

namespace shard {

/// Keeps emulated ranks within --threads, and lets none of them starve. Lock it like a mutex.
class FairSemaphore {
 public:
  explicit FairSemaphore(unsigned count) : admitted_(count) {}

  void lock() {
    std::unique_lock lock(mutex_);
    const std::uint64_t ticket = asked_++;
    freed_.wait(lock, [&] { return ticket < admitted_; });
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
