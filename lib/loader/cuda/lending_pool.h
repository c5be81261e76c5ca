// LendingPool: objects that are costly to make, each lent to one user at a time.
#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <vector>

namespace shard::loading {

/// Thread-safe. It must outlive its loans.
template <class T>
class LendingPool {
 public:
  struct ReturnToPool {
    LendingPool* pool = nullptr;
    void operator()(T* object) const { pool->add(std::unique_ptr<T>(object)); }
  };
  using Loan = std::unique_ptr<T, ReturnToPool>;

  void add(std::unique_ptr<T> object) {
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(object));
    added_.notify_one();
  }

  /// Null if every object is lent.
  Loan try_take() { return take_one(false); }
  /// Waits for an object.
  Loan take() { return take_one(true); }

 private:
  Loan take_one(bool waits) {
    std::unique_lock lock(mutex_);
    added_.wait(lock, [&] { return !waits || !idle_.empty(); });
    if (idle_.empty()) return Loan(nullptr, {this});
    Loan loan(idle_.back().release(), {this});
    idle_.pop_back();
    return loan;
  }

  std::mutex mutex_;
  std::condition_variable added_;
  std::vector<std::unique_ptr<T>> idle_;
};

}  // namespace shard::loading
