// Implements DatasetReader on ShardReaders that stay open, so that a shard is decoded only once.
#include "reader/dataset_reader.h"

#include <utility>

#include "base/threads/of_process.h"
#include "formats/common/text.h"
#include "io/engine/engine_selector.h"

namespace shard {
namespace {

/// Covers members that are read out of order, and threads that overtake each other. A longer step
/// back opens another reader, which then follows the first through the shard.
constexpr std::size_t reader_history_bytes = 2 << 20;
/// A reader of gzip holds about 4 MiB, and one of Parquet two descriptors.
constexpr std::size_t spare_readers = 16;

/// Thread-safe. All datasets of a process share one cache, as they share its limit on open files.
class ReaderCache {
 public:
  /// Calls `read` with the reader that has the least to decode before `range`, or with a new one.
  void with_reader(const ShardFile& shard, const Extent& range, AccessPattern access,
                   const std::function<void(ShardReader&)>& read) {
    // Single reads of an uncompressed shard have no position to keep, and so hold no file open.
    if (access != AccessPattern::iteration && shard.type.is_uncompressed()) {
      ShardReader reader(shard, open_present(shard));
      read(reader);
      return;
    }
    const std::shared_ptr<CachedReader> cached = claim(shard, range, access);
    try {
      const std::scoped_lock lock(cached->mutex);
      // An iteration finishes the file that it began. Other reads see the file as it is now.
      if (!cached->reader || access != AccessPattern::iteration) {
        const FileStamp stamp = require_present(shard);
        if (std::exchange(cached->stamp, stamp) != stamp || !cached->reader)
          cached->reader.emplace(cached->shard, reader_history_bytes);
      }
      read(*cached->reader);
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      std::erase(readers_, cached);  // the file may be restored before the next attempt
      throw;
    }
    const std::scoped_lock lock(mutex_);
    --cached->users;
  }

  void close(const Manifest* manifest) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(readers_, [&](auto& cached) { return cached->shard.manifest.get() == manifest; });
  }

 private:
  struct CachedReader {
    ShardFile shard;
    // Guarded by the cache's mutex.
    std::uint64_t position = 0;  ///< The furthest end of a range that was claimed.
    std::size_t users = 0;
    bool is_exclusive = false;  ///< Nobody may queue for the reader while the user's code runs.

    std::mutex mutex;
    std::optional<ShardReader> reader;
    FileStamp stamp;  ///< Of the file when `reader` opened it.
  };

  std::shared_ptr<CachedReader> claim(const ShardFile& shard, const Extent& range,
                                      AccessPattern access) {
    const bool is_exclusive = access == AccessPattern::reentrant;
    const std::scoped_lock lock(mutex_);
    std::shared_ptr<CachedReader> best;
    for (const std::shared_ptr<CachedReader>& cached : readers_) {
      if (cached->shard.recorded != shard.recorded ||
          range.offset + reader_history_bytes < cached->position)
        continue;
      // Wait only for a reader that is nearly there, so that random access stays parallel.
      const bool may_wait = !is_exclusive && !cached->is_exclusive &&
                            range.offset <= cached->position + reader_history_bytes;
      if ((cached->users == 0 || may_wait) && (!best || cached->position > best->position))
        best = cached;
    }
    std::erase(readers_, best);
    if (!best) {
      const auto is_busy = [](const auto& cached) { return cached->users > 0; };
      const auto busy = static_cast<std::size_t>(std::ranges::count_if(readers_, is_busy));
      max_busy_ = std::max(max_busy_, busy + 1);
      const std::size_t limit =
          std::min<std::size_t>(spare_readers + (2 * max_busy_), descriptor_allowance() / 4);
      const auto oldest_idle = std::ranges::find_if_not(readers_, is_busy);
      if (readers_.size() >= limit && oldest_idle != readers_.end()) readers_.erase(oldest_idle);
      best = std::make_shared<CachedReader>();
      best->shard = shard;
    }
    best->position = std::max(best->position, range.offset + range.size);
    best->is_exclusive = is_exclusive;
    ++best->users;
    return readers_.emplace_back(std::move(best));
  }

  std::mutex mutex_;
  std::vector<std::shared_ptr<CachedReader>> readers_;  ///< The least recently used comes first.
  std::size_t max_busy_ = 0;  ///< The most readers that have been in use at once.
};

/// Throws if the first sample is damaged, and otherwise ends the chunk before any damage.
SampleChunk read_intact(const Catalog& catalog, std::size_t shard, SampleChunk chunk,
                        AccessPattern access) try {
  const std::uint64_t start = chunk.index->start_of(chunk.first);
  const Extent range{start, chunk.index->start_of(chunk.first + chunk.count) - start};
  of_process<ReaderCache>().with_reader(
      catalog.shard(shard), range, access, [&](ShardReader& reader) {
        reader.read(chunk,
                    [](auto size) { return std::make_shared_for_overwrite<std::byte[]>(size); });
        if (chunk.faults.empty()) return;
        const auto& [damaged, error] = *chunk.faults.begin();
        if (damaged == chunk.first) throw Error(error);
        chunk.count = damaged - chunk.first;
      });
  return chunk;
} catch (const Error&) {
  catalog.require_unchanged(shard);
  throw;
}

}  // namespace

DatasetReader::DatasetReader(std::shared_ptr<const Catalog> catalog)
    : catalog_(std::move(catalog)) {
  of_process<ReaderCache>();  // created now, before reading threads could race with a fork
}

DatasetReader::~DatasetReader() { of_process<ReaderCache>().close(&catalog_->manifest()); }

SampleChunk DatasetReader::read_sample(std::uint64_t number) const {
  const auto [shard, sample] = catalog_->locate(number);
  return read_intact(*catalog_, shard, {sample, 1, catalog_->index(shard, /*keeps=*/true)},
                     AccessPattern::single);
}

SampleChunk DatasetReader::read_with_following(std::uint64_t number) const {
  const auto [shard, sample] = catalog_->locate(number);
  const ShardEntry& entry = catalog_->manifest().shards[shard];
  SampleChunk chunk{sample, chunk_samples(entry, entry.samples - sample), catalog_->index(shard)};
  for (std::size_t i = 1; i < chunk.count; ++i) {
    if (!catalog_->has(shard, sample + i)) chunk.count = i;
  }
  chunk = read_intact(*catalog_, shard, std::move(chunk), AccessPattern::iteration);
  const std::scoped_lock lock(mutex_);
  last_index_ = chunk.index;
  return chunk;
}

void DatasetReader::read_member(const Sample& sample, const Member& member, AccessPattern access,
                                const PieceSink& take) const try {
  const ShardFile shard = catalog_->shard(sample.shard);
  const Extent extent{member.offset, member.size, member.crc32c};
  of_process<ReaderCache>().with_reader(shard, extent, access, [&](ShardReader& reader) {
    if (const MemberStatus status = reader.read(extent, take); status != MemberStatus::intact)
      throw damaged_member_error(shard.at(member.offset, sample.key), member.field, status);
  });
} catch (const Error&) {
  catalog_->require_unchanged(sample.shard);
  throw;
}

std::optional<std::uint64_t> DatasetReader::find_key(std::string_view key) const {
  if (const std::scoped_lock lock(mutex_); numbers_by_hash_.empty()) {
    std::vector<std::pair<std::uint64_t, std::uint64_t>> numbers;
    for (std::size_t shard = 0; shard < catalog_->manifest().shards.size(); ++shard) {
      const std::shared_ptr<const Index> index = catalog_->index(shard);
      for (std::size_t i = 0; i < index->samples(); ++i) {
        if (catalog_->has(shard, i)) numbers.emplace_back(hash64(index->key(i)), numbers.size());
      }
    }
    std::ranges::sort(numbers);
    numbers_by_hash_ = std::move(numbers);
  }
  const auto hash_of = [](const auto& entry) { return entry.first; };
  for (const auto& [hash, number] :
       std::ranges::equal_range(numbers_by_hash_, hash64(key), {}, hash_of)) {
    const auto [shard, sample] = catalog_->locate(number);
    if (catalog_->index(shard, /*keeps=*/true)->key(sample) == key) return number;
  }
  return std::nullopt;
}

}  // namespace shard
