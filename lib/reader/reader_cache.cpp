// Chooses among the open readers of a shard by their positions, and evicts the least recently used.
#include "reader/reader_cache.h"

#include <pthread.h>

#include "io/engine/engine_selector.h"
#include "reader/catalog.h"

namespace shard {
namespace {

/// Covers members that are read out of order, and threads that overtake each other. A longer step
/// back opens another reader, which then follows the first through the shard.
constexpr std::size_t reader_history_bytes = 2 << 20;
/// A reader of gzip holds about 4 MiB, and one of Parquet two descriptors.
constexpr std::size_t spare_readers = 16;

}  // namespace

struct ReaderCache::CachedReader {
  explicit CachedReader(ShardFile file) : shard(std::move(file)) {}

  ShardFile shard;
  // Guarded by the cache's mutex.
  std::uint64_t position = 0;  ///< The furthest end of a range that was claimed.
  std::size_t users = 0;
  Queueing queueing = Queueing::allowed;

  std::mutex mutex;
  std::optional<ShardReader> reader;
};

ReaderCache& ReaderCache::of_process() {
  // A child abandons its parent's cache without destroying it: another thread may have held its
  // locks, and its Buffers are not mapped in the child.
  static ReaderCache* cache = [] {
    pthread_atfork(nullptr, nullptr, [] { cache = new ReaderCache; });
    return new ReaderCache;
  }();
  return *cache;
}

std::shared_ptr<ReaderCache::CachedReader> ReaderCache::claim(const ShardFile& shard,
                                                              const Extent& range,
                                                              Queueing queueing) {
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<CachedReader> best;
  for (const std::shared_ptr<CachedReader>& cached : readers_) {
    if (cached->shard.recorded != shard.recorded ||
        range.offset + reader_history_bytes < cached->position)
      continue;
    // Wait only for a reader that is nearly there, so that random access stays parallel.
    const bool may_wait = queueing == Queueing::allowed && cached->queueing == Queueing::allowed &&
                          range.offset <= cached->position + reader_history_bytes;
    if ((cached->users == 0 || may_wait) && (!best || cached->position > best->position))
      best = cached;
  }
  std::erase(readers_, best);
  if (!best) {
    const auto is_busy = [](const auto& cached) { return cached->users > 0; };
    max_busy_ =
        std::max(max_busy_, 1 + static_cast<std::size_t>(std::ranges::count_if(readers_, is_busy)));
    const std::size_t limit =
        std::min<std::size_t>(spare_readers + (2 * max_busy_), descriptor_allowance() / 4);
    const auto oldest_idle = std::ranges::find_if_not(readers_, is_busy);
    if (readers_.size() >= limit && oldest_idle != readers_.end()) readers_.erase(oldest_idle);
    best = std::make_shared<CachedReader>(shard);
  }
  best->position = std::max(best->position, range.offset + range.size);
  best->queueing = queueing;
  ++best->users;
  return readers_.emplace_back(std::move(best));
}

void ReaderCache::with_reader(const ShardFile& shard, const Extent& range, Queueing queueing,
                              const std::function<void(ShardReader&)>& read) {
  const std::shared_ptr<CachedReader> cached = claim(shard, range, queueing);
  try {
    const std::scoped_lock lock(cached->mutex);
    if (!cached->reader) {
      require_present(shard);
      cached->reader.emplace(cached->shard, reader_history_bytes);
    }
    read(*cached->reader);
  } catch (...) {
    // The file may be restored before the next attempt.
    const std::scoped_lock lock(mutex_);
    std::erase(readers_, cached);
    throw;
  }
  const std::scoped_lock lock(mutex_);
  --cached->users;
}

void ReaderCache::close(const Manifest& manifest) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(readers_,
                [&](const auto& cached) { return cached->shard.manifest.get() == &manifest; });
}

}  // namespace shard
