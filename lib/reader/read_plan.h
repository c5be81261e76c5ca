// ReadPlan: merges the reads of neighbouring members into ranges, and verifies what was read.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "formats/common/crc32c.h"
#include "formats/index/index.h"

namespace shard {

enum class MemberStatus : std::uint8_t { intact, truncated, mismatch };

/// Does no I/O: add() the members, read all ranges() into one buffer, then verify() each member.
class ReadPlan {
 public:
  struct ReadRange {
    std::uint32_t file = 0;
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
    std::size_t buffer_offset = 0;
    std::size_t buffer_bytes = 0;     ///< More than the size, so never 0, and aligned.
    std::uint64_t missing_bytes = 0;  ///< To be set by the reader if the file ends early.
  };

  /// Ranges start at multiples of `alignment` in the file and in the buffer, for direct I/O.
  ReadPlan(std::size_t alignment, std::uint64_t max_gap_bytes)
      : alignment_(alignment), max_gap_bytes_(max_gap_bytes) {}

  /// Members are numbered in the order of these calls. `file` is any number that identifies a file.
  void add(const Extent& extent, std::uint32_t file = 0) {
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

  [[nodiscard]] std::span<ReadRange> ranges() { return ranges_; }
  [[nodiscard]] std::size_t buffer_bytes() const {
    return ranges_.empty() ? 0 : ranges_.back().buffer_offset + ranges_.back().buffer_bytes;
  }
  [[nodiscard]] Bytes payload(std::size_t member, const std::byte* buffer) const {
    return {buffer + members_[member].buffer_offset, members_[member].size};
  }
  [[nodiscard]] MemberStatus verify(std::size_t member, const std::byte* buffer) const {
    const auto& [buffer_offset, size, crc, range_number] = members_[member];
    const ReadRange& range = ranges_[range_number];
    if (buffer_offset + size > range.buffer_offset + range.size - range.missing_bytes)
      return MemberStatus::truncated;
    return crc32c(payload(member, buffer)) == crc ? MemberStatus::intact : MemberStatus::mismatch;
  }

 private:
  struct BufferedMember {
    std::size_t buffer_offset = 0;
    std::uint64_t size = 0;
    std::uint32_t crc = 0;
    std::uint32_t range = 0;
  };

  std::size_t alignment_;
  std::uint64_t max_gap_bytes_;
  std::vector<ReadRange> ranges_;
  std::vector<BufferedMember> members_;
};

}  // namespace shard
