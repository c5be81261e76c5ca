// Lease: the right to write a dataset in a store. It ends with the object, or soon after its
// process.
#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "io/store/writable_store.h"

namespace shard {

/// The holder rewrites an object every few seconds. A waiter takes it over once it has not changed
/// for half a minute by the waiter's own clock, so clocks need not agree. Thread-safe.
class Lease {
 public:
  /// Throws Error if another writer holds it.
  explicit Lease(const Url& dataset);
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease();

  /// If not, two writers that start at the same moment both get the lease.
  [[nodiscard]] bool store_honours_conditions() const { return honours_conditions_; }
  /// Throws Error if another writer has taken over, as it may while this process is paused.
  void require_held();
  /// The same, without a request: it throws only if a renewal has shown that.
  void require_not_lost() const;

 private:
  struct Holder {
    std::string text;
    std::string version;
  };

  [[nodiscard]] std::optional<Holder> current_holder() const;
  /// Returns the version to replace, which is empty if the lease is free.
  [[nodiscard]] std::string await_turn() const;
  bool write(const WriteCondition& condition);
  /// Asks the store. Needs the mutex.
  bool is_held();
  void keep_renewing();

  Url dataset_;
  Url object_;
  WritableStore& store_;
  std::string owner_;
  bool honours_conditions_ = true;

  std::mutex mutex_;
  std::condition_variable released_;
  std::string version_;
  std::uint64_t renewals_ = 0;
  bool is_released_ = false;
  std::atomic<bool> is_lost_ = false;
  std::thread renewer_;
};

}  // namespace shard
