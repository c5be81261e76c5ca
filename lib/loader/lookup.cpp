#include "loader/lookup.h"

#include <algorithm>
#include <utility>

#include "formats/common/text.h"

namespace shard::loading {

Chunk Lookup::fetch(std::uint64_t number) const {
  const auto [shard, sample] = catalog_->locate(number);
  std::ignore = catalog_->kept_index(shard);
  Chunk chunk{.shard = shard, .first = sample, .count = 1};
  ChunkReader(*catalog_, shard).read(chunk);
  if (const Error* fault = chunk.fault(sample)) throw Error(*fault);
  return chunk;
}

Chunk Lookup::fetch_from(std::uint64_t number) const {
  const auto [shard, sample] = catalog_->locate(number);
  const ShardEntry& entry = catalog_->manifest().shards[shard];
  Chunk chunk{shard, sample, chunk_samples(entry, entry.samples - sample)};
  const std::scoped_lock lock(mutex_);
  if (std::exchange(open_shard_, shard) != shard || !reader_) reader_.emplace(*catalog_, shard);
  reader_->read(chunk);
  if (const Error* fault = chunk.fault(sample)) {
    reader_.reset();
    throw Error(*fault);
  }
  if (!chunk.faults.empty()) chunk.count = chunk.faults.begin()->first - sample;
  return chunk;
}

void Lookup::hash_keys() const {
  const std::scoped_lock lock(mutex_);
  if (!numbers_by_hash_.empty()) return;
  std::vector<std::pair<std::uint64_t, std::uint64_t>> numbers;
  for (std::size_t shard = 0; shard < catalog_->manifest().shards.size(); ++shard) {
    const std::shared_ptr<const Index> index = catalog_->index(shard);
    for (std::size_t i = 0; i < index->samples(); ++i) {
      numbers.emplace_back(hash64(index->key(i)), numbers.size());
    }
  }
  std::ranges::sort(numbers);
  numbers_by_hash_ = std::move(numbers);
}

std::optional<std::uint64_t> Lookup::find(std::string_view key) const {
  hash_keys();
  const auto hash_of = [](const auto& entry) { return entry.first; };
  for (const auto& [hash, number] :
       std::ranges::equal_range(numbers_by_hash_, hash64(key), {}, hash_of)) {
    const auto [shard, sample] = catalog_->locate(number);
    if (catalog_->kept_index(shard).key(sample) == key) return number;
  }
  return std::nullopt;
}

}  // namespace shard::loading
