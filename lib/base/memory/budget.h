#pragma once

#include <shard/error.h>

#include <condition_variable>
#include <memory>
#include <mutex>

namespace shard {

/// Throws the Error for something that needs more than --memory allows.
[[noreturn]] void throw_out_of_budget(std::uint64_t bytes, const Location& what);

/// Makes threads take turns with allocations too large for all of them at once. Thread-safe. A
/// thread must not ask again while it holds a lease.
class MemoryBudget {
 public:
  struct Return {
    std::uint64_t bytes;
    void operator()(MemoryBudget* budget) const;
  };
  using Lease = std::unique_ptr<MemoryBudget, Return>;

  /// Leases add up to `shared_bytes` at most, but one alone may go up to `most_bytes`.
  MemoryBudget(std::uint64_t shared_bytes, std::uint64_t most_bytes)
      : shared_bytes_(shared_bytes), most_bytes_(most_bytes) {}

  /// Waits for the bytes. Throws Error, naming `what`, if they can never be had.
  [[nodiscard]] Lease lease(std::uint64_t bytes, const Location& what);

 private:
  std::uint64_t shared_bytes_;
  std::uint64_t most_bytes_;
  std::mutex queue_;  ///< Held while waiting, so that small leases cannot starve a large one.
  std::mutex mutex_;
  std::condition_variable returned_;
  std::uint64_t leased_bytes_ = 0;
};

}  // namespace shard
