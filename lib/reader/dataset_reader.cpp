// Implements DatasetReader on a Catalog's indexes and the process's ReaderCache.
#include "reader/dataset_reader.h"

#include "formats/common/text.h"

namespace shard {
namespace {

/// Single reads of an uncompressed shard have no position to keep, and so hold no file open.
void use_reader(const ShardFile& shard, const Extent& range, bool keeps_open,
                ReaderCache::Queueing queueing, const std::function<void(ShardReader&)>& read) {
  if (keeps_open || !shard.type.is_uncompressed()) {
    ReaderCache::of_process().with_reader(shard, range, queueing, read);
    return;
  }
  require_present(shard);
  ShardReader reader(shard);
  read(reader);
}

}  // namespace

DatasetReader::DatasetReader(std::shared_ptr<const Catalog> catalog)
    : catalog_(std::move(catalog)) {
  ReaderCache::of_process();  // created now, before reading threads could race with a fork
}

void DatasetReader::read_chunk(std::size_t shard, SampleChunk& chunk, bool keeps_open) const {
  const std::uint64_t start = chunk.index->start_of(chunk.first);
  const Extent range{start, chunk.index->start_of(chunk.first + chunk.count) - start};
  const auto read = [&](ShardReader& reader) {
    reader.read(chunk, [](std::size_t bytes) {
      return std::make_shared_for_overwrite<std::byte[]>(bytes);
    });
    if (chunk.faults.empty()) return;
    const auto& [damaged, error] = *chunk.faults.begin();
    if (damaged == chunk.first) throw Error(error);
    chunk.count = damaged - chunk.first;
  };
  use_reader(catalog_->shard(shard), range, keeps_open, ReaderCache::Queueing::allowed, read);
}

SampleChunk DatasetReader::read_sample(std::uint64_t number) const {
  const auto [shard, sample] = catalog_->locate(number);
  SampleChunk chunk{sample, 1, catalog_->kept_index(shard)};
  read_chunk(shard, chunk, false);
  return chunk;
}

SampleChunk DatasetReader::read_from(std::uint64_t number) const {
  const auto [shard, sample] = catalog_->locate(number);
  const ShardEntry& entry = catalog_->manifest().shards[shard];
  SampleChunk chunk{sample, chunk_samples(entry, entry.samples - sample), catalog_->index(shard)};
  read_chunk(shard, chunk, true);
  const std::scoped_lock lock(mutex_);
  last_index_ = chunk.index;
  return chunk;
}

void DatasetReader::read_member(const Sample& sample, const Member& member,
                                ReaderCache::Queueing queueing, const PieceSink& take) const {
  const ShardFile shard = catalog_->shard(sample.shard);
  const Extent extent{member.offset, member.size, member.crc32c};
  use_reader(shard, extent, false, queueing, [&](ShardReader& reader) {
    if (const MemberStatus status = reader.read(extent, take); status != MemberStatus::intact)
      throw damaged_member_error(shard.at(member.offset, sample.key), member.field, status);
  });
}

std::optional<std::uint64_t> DatasetReader::find_key(std::string_view key) const {
  if (const std::scoped_lock lock(mutex_); numbers_by_hash_.empty()) {
    std::vector<std::pair<std::uint64_t, std::uint64_t>> numbers;
    for (std::size_t shard = 0; shard < catalog_->manifest().shards.size(); ++shard) {
      const std::shared_ptr<const Index> index = catalog_->index(shard);
      for (std::size_t i = 0; i < index->samples(); ++i)
        numbers.emplace_back(hash64(index->key(i)), numbers.size());
    }
    std::ranges::sort(numbers);
    numbers_by_hash_ = std::move(numbers);
  }
  const auto hash_of = [](const auto& entry) { return entry.first; };
  for (const auto& [hash, number] :
       std::ranges::equal_range(numbers_by_hash_, hash64(key), {}, hash_of)) {
    const auto [shard, sample] = catalog_->locate(number);
    if (catalog_->kept_index(shard)->key(sample) == key) return number;
  }
  return std::nullopt;
}

}  // namespace shard
