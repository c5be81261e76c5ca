// WalkPool: the threads that examine file names. Thread-safe.
#pragma once

#include "base/threads/thread_pool.h"
#include "source/files/listing.h"

namespace shard {

/// How many threads should examine files at once, until their file system proves slow.
unsigned walker_count(const Job& job);

/// If each call is a round trip to a server, the pool grows and divides the names more finely.
class WalkPool {
 public:
  /// Examines one name. The function is copied to other threads, so it must own what it uses.
  using NameVisitor = std::function<void(std::size_t number, Listing::EntryBatch& batch)>;

  /// The arguments must outlive the pool.
  WalkPool(const Job& job, Listing& listing);

  /// Visits the numbers below `count`, on idle threads or else on this one, so that the names of a
  /// huge folder never accumulate in memory.
  void distribute(std::size_t count, const NameVisitor& visit);
  /// Records how long a call to the file system took.
  void note_call(double seconds);

  /// How many bytes of a folder's listing each thread can afford at a time.
  [[nodiscard]] std::size_t listing_bytes() const;
  [[nodiscard]] ThreadPool& tasks() { return tasks_; }

 private:
  void visit_range(std::size_t first, std::size_t end, const NameVisitor& visit);

  const Job& job_;
  Listing& listing_;
  std::atomic<unsigned> threads_;
  std::atomic<int> slowness_ = 0;
  ThreadPool tasks_;  // last: joined before the rest is destroyed
};

}  // namespace shard
