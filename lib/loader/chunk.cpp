#include "loader/chunk.h"

#include <algorithm>

#include "formats/common/crc32c.h"

namespace shard::loading {
namespace {

/// Small enough to be verified while it is still in the core's own cache.
constexpr std::uint64_t piece_bytes = 512 << 10;

}  // namespace

const Error* Chunk::fault(std::size_t sample) const {
  if (common_fault) return &*common_fault;
  const auto found = faults.find(sample);
  return found == faults.end() ? nullptr : &found->second;
}

std::string_view Chunk::content(std::size_t member) const {
  const Extent extent = index->extent(member);
  return index->made(member).value_or(
      as_text({memory.get() + (extent.offset - offset), extent.size}));
}

std::optional<std::string_view> Chunk::find(std::size_t sample, std::string_view field) const {
  for (const std::size_t member : index->members_of(sample)) {
    if (index->field(member) == field) return content(member);
  }
  return std::nullopt;
}

std::uint64_t chunk_samples(const ShardEntry& shard, std::uint64_t most) {
  return std::clamp<std::uint64_t>(piece_bytes / ((shard.uncompressed_bytes / shard.samples) + 1),
                                   1, most);
}

void ChunkReader::open(std::size_t shard) {
  const std::scoped_lock lock(mutex_);
  if (cursor_ || fault_) return;
  try {
    index_ = catalog_.index(shard);
    require_present(file_);
    cursor_.emplace(file_);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::data) throw;
    fault_ = error;
  }
}

std::uint64_t ChunkReader::read(Chunk& chunk, SlabAllocator* slabs) {
  open(chunk.shard);
  chunk.common_fault = fault_;
  if (fault_) return 0;
  chunk.index = index_;
  const Index& index = *index_;
  chunk.offset = index.extent(index.first_member(chunk.first)).offset;
  const Extent last = index.extent(index.first_member(chunk.first + chunk.count) - 1);
  const std::uint64_t size = last.offset + last.size - chunk.offset;
  chunk.memory =
      slabs != nullptr ? slabs->take(size) : std::make_shared_for_overwrite<std::byte[]>(size);
  const Bytes read = cursor_->read_into(chunk.offset, {chunk.memory.get(), size});

  for (std::size_t sample = chunk.first; sample < chunk.first + chunk.count; ++sample) {
    for (const std::size_t member : index.members_of(sample)) {
      const Extent extent = index.extent(member);
      const std::uint64_t begin = extent.offset - chunk.offset;
      const bool is_complete = begin + extent.size <= read.size();
      if (is_complete && crc32c(read.subspan(begin, extent.size)) == extent.crc) continue;
      chunk.faults.emplace(sample, wrong_member(file_.at(extent.offset, index.key(sample)),
                                                index.field(member), is_complete));
    }
  }
  return read.size();
}

}  // namespace shard::loading
