// MemoryBudget: makes threads take turns with allocations that are too large for all at once.
#pragma once

#include <shard/error.h>

#include <condition_variable>
#include <memory>
#include <mutex>

namespace shard {

/// Throws the Error for something that needs more than --memory allows.
[[noreturn]] void throw_out_of_budget(std::uint64_t bytes, const Location& what);

/// Thread-safe. A thread must not ask for a lease while it holds one.
class MemoryBudget {
 public:
  struct LeaseReturner {
    std::uint64_t bytes;
    void operator()(MemoryBudget* budget) const;
  };
  using Lease = std::unique_ptr<MemoryBudget, LeaseReturner>;

  /// Leases add up to at most `shared_bytes`, but a single one may reach `max_bytes`.
  MemoryBudget(std::uint64_t shared_bytes, std::uint64_t max_bytes)
      : shared_bytes_(shared_bytes), max_bytes_(max_bytes) {}

  /// Waits until the bytes are free. Throws Error, naming `what`, if they exceed `max_bytes`.
  [[nodiscard]] Lease lease(std::uint64_t bytes, const Location& what);

 private:
  std::uint64_t shared_bytes_;
  std::uint64_t max_bytes_;
  std::mutex queue_;  ///< Held while waiting, so that small leases cannot starve a large one.
  std::mutex mutex_;
  std::condition_variable returned_;
  std::uint64_t leased_bytes_ = 0;
};

}  // namespace shard
