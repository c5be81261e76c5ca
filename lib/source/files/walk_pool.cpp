// Implements WalkPool: sizes the pool, and detects a slow file system.
#include "source/files/walk_pool.h"

#include <algorithm>

#include "io/engine/engine_selector.h"

namespace shard {
namespace {

/// A cold stat waits far longer than it computes, so there are more walkers than CPUs.
constexpr unsigned min_walkers = 32;
constexpr unsigned remote_walkers = 256;
constexpr std::size_t names_per_task = 256;
/// By how many the slow calls must outnumber the fast ones. On a cold local disk they never do,
/// since one read fetches a block of inodes.
constexpr int remote_slowness = 16;

/// A walker holds one buffer of a folder's listing, and the names parsed from it.
constexpr std::size_t memory_per_listed_byte = 4;
constexpr std::size_t min_listing_bytes = 32 << 10;
constexpr std::size_t max_listing_bytes = 256 << 10;

std::size_t walking_memory(const Job& job) { return job.memory_for(memory_share::folder_walk); }

unsigned affordable(const Job& job, unsigned walkers) {
  return static_cast<unsigned>(std::min<std::size_t>(
      {std::max(job.threads(), walkers), descriptor_allowance(),
       walking_memory(job) / (2 * memory_per_listed_byte * min_listing_bytes)}));
}

}  // namespace

unsigned walker_count(const Job& job) { return affordable(job, min_walkers); }

WalkPool::WalkPool(const Job& job, Listing& listing)
    : job_(job),
      listing_(listing),
      threads_(walker_count(job)),
      tasks_({.max_threads = threads_, .newest_first = true}) {}

std::size_t WalkPool::listing_bytes() const {
  return std::clamp(walking_memory(job_) / 2 / memory_per_listed_byte / threads_, min_listing_bytes,
                    max_listing_bytes);
}

void WalkPool::distribute(std::size_t count, const NameVisitor& visit) {
  for (std::size_t first = 0; first < count; first += names_per_task) {
    tasks_.add_or_run(
        [=, this] { visit_range(first, std::min(first + names_per_task, count), visit); });
  }
}

void WalkPool::visit_range(std::size_t first, std::size_t end, const NameVisitor& visit) {
  Listing::EntryBatch batch(listing_);
  Stopwatch clock;
  for (std::size_t number = first; number < end;) {
    visit(number++, batch);
    const double seconds = clock.lap();
    note_call(seconds);
    if (seconds < slow_call_seconds || end - number < 2) continue;
    job_.checkpoint();
    const std::size_t middle = (number + end) / 2;
    if (tasks_.add_if_idle([=, this] { visit_range(middle, end, visit); })) end = middle;
  }
  batch.flush();
}

void WalkPool::note_call(double seconds) {
  if (seconds < slow_call_seconds) {
    if (slowness_ > 0) --slowness_;
  } else if (++slowness_ == remote_slowness) {
    threads_ = affordable(job_, remote_walkers);
    tasks_.raise_max_threads(threads_);
  }
}

}  // namespace shard
