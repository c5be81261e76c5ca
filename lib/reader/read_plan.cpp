// Implements ReadPlan: a member extends the last range if it lies in it, or shortly after it.
#include "reader/read_plan.h"

#include <algorithm>

#include "formats/common/crc32c.h"

namespace shard {

void ReadPlan::add(const Extent& extent, std::uint32_t file) {
  if (ranges_.empty() || ranges_.back().file != file || extent.offset < ranges_.back().offset ||
      extent.offset - ranges_.back().offset > ranges_.back().size + max_gap_bytes_) {
    ranges_.push_back({file, extent.offset - (extent.offset % alignment_), 0, buffer_bytes()});
  }
  ReadRange& range = ranges_.back();
  const std::uint64_t start = extent.offset - range.offset;
  range.size = std::max(range.size, start + extent.size);
  if (range.size >= range.buffer_bytes) range.buffer_bytes = round_up(range.size + 1, alignment_);
  members_.push_back({range.buffer_offset + start, extent.size, extent.crc,
                      static_cast<std::uint32_t>(ranges_.size() - 1)});
}

MemberStatus ReadPlan::verify(std::size_t member, const std::byte* buffer) const {
  const auto& [buffer_offset, size, crc, range_number] = members_[member];
  const ReadRange& range = ranges_[range_number];
  if (buffer_offset + size > range.buffer_offset + range.size - range.missing_bytes)
    return MemberStatus::truncated;
  return crc32c(payload(member, buffer)) == crc ? MemberStatus::intact : MemberStatus::mismatch;
}

}  // namespace shard
