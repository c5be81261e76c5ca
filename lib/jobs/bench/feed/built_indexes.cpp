// Makes an index from scanned samples, and keeps it in memory or in a scratch file.
#include "jobs/bench/feed/built_indexes.h"

#include <algorithm>

#include "formats/media/kind.h"

namespace shard {
namespace {

/// Enough for a label. With longer values, such as lists of tokens, the index would hold the data.
constexpr std::size_t max_decoded_bytes = 64;

}  // namespace

void add_to_index(IndexBuilder& builder, const ScannedSample& sample) {
  // An index needs members in the order of their bytes, and other tools' records may have any.
  std::ranges::sort(sample.members, {}, [](const ScannedMember& member) {
    return std::pair(member.extent.offset, member.extent.size);
  });
  builder.add_sample(sample.key);
  std::uint64_t end = sample.offset;
  for (const ScannedMember& member : sample.members) {
    const bool has_own_bytes = member.extent.offset >= end && member.extent.offset <= sample.end;
    const Extent extent = has_own_bytes ? member.extent : Extent{.offset = end};
    builder.add_member(member.field, "", extent);
    end = extent.offset + extent.size;
    if (member.is_decoded &&
        (member.payload.size() <= max_decoded_bytes || is_image_field(member.field))) {
      builder.add_decoded_value(member.payload);
    }
  }
}

void BuiltIndexes::add(std::size_t shard, const Index& index) {
  const std::string_view encoded = index.encoded();
  const std::scoped_lock lock(mutex_);
  if (memory_bytes_ + encoded.size() <= max_memory_bytes_) {
    indexes_[shard] = {std::string(encoded)};
    memory_bytes_ += encoded.size();
    return;
  }
  if (!file_) file_ = File::temporary(temporary_folder());
  file_->write(file_bytes_, as_bytes(encoded));
  indexes_[shard] = {.offset = file_bytes_, .bytes = encoded.size()};
  file_bytes_ += encoded.size();
}

std::optional<Index> BuiltIndexes::find(std::size_t shard) const {
  std::unique_lock lock(mutex_);
  const auto found = indexes_.find(shard);
  if (found == indexes_.end()) return std::nullopt;
  const KeptIndex& kept = found->second;
  lock.unlock();
  return Index(kept.encoded.empty() ? file_->read_text(kept.offset, kept.bytes) : kept.encoded);
}

std::uint64_t BuiltIndexes::memory_bytes() const {
  const std::scoped_lock lock(mutex_);
  return memory_bytes_;
}

}  // namespace shard
