#pragma once

#include "base/threads/thread_pool.h"
#include "source/files/listing.h"

namespace shard {

/// How many threads should examine files at once, until their file system proves slow.
unsigned walker_count(const Job& job);

/// Threads that examine names. Where each call is a round trip to a server, their number grows and
/// they share out names one by one. Thread-safe.
class WalkPool {
 public:
  /// Examines one name. It is copied to other threads, so it must own what it uses.
  using Visit = std::function<void(std::size_t number, Listing::EntryBatch& batch)>;

  /// The arguments must outlive it.
  WalkPool(const Job& job, Listing& listing);

  /// Visits the numbers below `count`, on idle threads or else on this one. So the names of a huge
  /// folder never pile up in memory.
  void share_out(std::size_t count, const Visit& visit);
  /// Tells how long a call to the file system took.
  void note_call(double seconds);

  /// How many bytes of a folder's listing each thread can afford at a time.
  [[nodiscard]] std::size_t listing_bytes() const;
  [[nodiscard]] ThreadPool& tasks() { return tasks_; }

 private:
  void visit_range(std::size_t first, std::size_t end, const Visit& visit);

  const Job& job_;
  Listing& listing_;
  std::atomic<unsigned> threads_;
  std::atomic<int> slowness_ = 0;
  ThreadPool tasks_;  // last, so that its tasks end while the rest still stands
};

}  // namespace shard
