// ReadPlan: merges the reads of neighbouring members into ranges, and verifies what was read.
#pragma once

#include <span>
#include <vector>

#include "formats/index/index.h"

namespace shard {

enum class MemberStatus : std::uint8_t { intact, truncated, mismatch };

/// Does no I/O: add() the members, read each of ranges() into one buffer, then verify() each
/// member.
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

  /// Ranges start at multiples of `alignment`, in the file and in the buffer, as direct I/O
  /// requires.
  ReadPlan(std::size_t alignment, std::uint64_t max_gap_bytes)
      : alignment_(alignment), max_gap_bytes_(max_gap_bytes) {}

  /// Members are numbered in the order of these calls. `file` is any number that identifies a file.
  void add(const Extent& extent, std::uint32_t file = 0);

  [[nodiscard]] std::span<ReadRange> ranges() { return ranges_; }
  [[nodiscard]] std::size_t buffer_bytes() const {
    return ranges_.empty() ? 0 : ranges_.back().buffer_offset + ranges_.back().buffer_bytes;
  }
  [[nodiscard]] Bytes payload(std::size_t member, const std::byte* buffer) const {
    return {buffer + members_[member].buffer_offset, members_[member].size};
  }
  [[nodiscard]] MemberStatus verify(std::size_t member, const std::byte* buffer) const;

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
