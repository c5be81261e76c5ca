// Implements IndexedSamples on a ShardReader, and visits a catalog's shards in parallel.
#include "query/indexed_samples.h"

#include "io/store/store.h"

namespace shard {

bool IndexedSamples::next() {
  while (next_ < index_->samples() && !catalog_.has(shard_, next_)) ++next_;
  if (next_ == index_->samples()) return false;
  move_to(next_);
  return true;
}

void IndexedSamples::move_to(std::size_t number) {
  next_ = number + 1;
  first_ = index_->first_member(number);
  members_ = index_->first_member(next_) - first_;
}

SampleView::MemberFacts IndexedSamples::member(std::size_t number) const {
  const std::string_view field = index_->field(first_ + number);
  if (const auto digits =
          file_.type.is_tar() ? std::nullopt : index_->decoded_value(first_ + number))
    return {field, digits->size(), crc32c(as_bytes(*digits))};
  const Extent stored = extent(number);
  return {field, stored.size, stored.crc};
}

/// The members of a sample are read in any order, and a longer step back would decompress the
/// shard from its start again.
std::size_t IndexedSamples::history_bytes() const {
  constexpr std::uint64_t max_bytes = 64 << 20;
  std::uint64_t largest = 0;
  for (std::size_t i = 0; i < index_->samples() && !file_.type.is_uncompressed(); ++i)
    largest = std::max(largest, index_->start_of(i + 1) - index_->start_of(i));
  return std::min(largest, max_bytes);
}

void IndexedSamples::read(std::size_t member, const PieceSink& take) try {
  if (const auto digits = index_->decoded_value(first_ + member)) return take(*digits);
  if (!reader_) reader_.emplace(file_, open_present(file_), history_bytes());
  const Extent stored = extent(member);
  if (const MemberStatus status = reader_->read(stored, take); status != MemberStatus::intact)
    throw damaged_member_error(file_.at(stored.offset, key()), this->member(member).field, status);
} catch (const Error&) {
  catalog_.require_unchanged(shard_);
  throw;
}

void for_each_shard(Job& job, std::string_view step, const Catalog& catalog,
                    const std::function<void(IndexedSamples&)>& visit) {
  constexpr std::uint64_t index_bytes_per_sample = 256;
  constexpr std::size_t remote_workers = 32;
  const std::vector<ShardEntry>& shards = catalog.manifest().shards;
  std::uint64_t bytes = 0;
  std::uint64_t index_bytes = 1;
  for (std::size_t i = 0; i < shards.size(); ++i) {
    bytes += catalog.samples_in(i) > 0 ? shards[i].bytes : 0;
    index_bytes = std::max(index_bytes, shards[i].samples * index_bytes_per_sample);
  }
  job.begin_step(step, bytes);
  const auto visit_one = [&](std::size_t shard) {
    if (catalog.samples_in(shard) == 0) return;
    job.checkpoint();
    IndexedSamples samples(catalog, shard);
    visit(samples);
    job.advance(catalog.samples_in(shard), shards[shard].bytes);
  };
  const std::size_t most = std::clamp<std::size_t>(
      job.memory_for(memory_share::indexes) / index_bytes, 1, shards.size());
  if (!catalog.is_remote())
    return job.run_each(std::min<std::size_t>(most, job.threads()), shards.size(), visit_one);
  WorkCounter counter(shards.size());
  for_each_remote(std::min(most, remote_workers), [&](std::size_t) {
    try {
      while (const auto shard = counter.next()) visit_one(*shard);
    } catch (...) {
      while (counter.next()) {  // stops the other workers
      }
      throw;
    }
  });
}

}  // namespace shard
