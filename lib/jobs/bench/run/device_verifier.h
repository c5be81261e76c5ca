#pragma once

#include <deque>

#include "formats/index/index.h"
#include "gpu/gpu.h"

namespace shard {

/// Follows a stream of blocks to a GPU, and proves by checksums taken there that it arrived whole.
/// With an index, the stream is that shard, and each member is compared with its record, header and
/// padding included. Without, each block is compared with what the host held.
class DeviceVerifier {
 public:
  /// `index` may be null. Both must outlive it.
  DeviceVerifier(gpu::DeviceLink& link, const Index* index) : link_(link), index_(index) {}

  /// The stream's next block. The slot must have been reclaimed.
  void send(std::size_t slot, Bytes block);
  /// The same for a block that is on the device already. Only with an index.
  void check(std::size_t slot, std::size_t block_bytes);

  /// Returns once the slot may be overwritten, on the host and on the device.
  void reclaim(std::size_t slot);
  void reclaim_all();

  [[nodiscard]] std::uint64_t sent_bytes() const { return sent_; }
  /// The stream is judged up to here.
  [[nodiscard]] std::uint64_t judged_bytes() const { return judged_; }
  /// Whether any of a judged range may have arrived changed.
  [[nodiscard]] bool spoiled(std::uint64_t begin, std::uint64_t end) const;

 private:
  struct Range {
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
    std::uint32_t crc = 0;
  };

  struct Flight {
    std::size_t slot = 0;
    std::vector<gpu::ChecksumRange> pieces;
  };

  const Flight& cut_into_pieces(std::size_t slot, std::size_t block_bytes);
  bool expect_next_of_index();
  void land();

  gpu::DeviceLink& link_;
  const Index* index_;
  std::size_t next_member_ = 0;
  std::deque<Range> expected_;
  std::deque<Flight> flights_;
  std::uint64_t sent_ = 0;
  std::uint64_t planned_ = 0;  ///< The end of the last range expected.
  std::uint64_t landed_ = 0;
  std::uint64_t judged_ = 0;
  std::uint32_t crc_so_far_ = 0;  ///< Of the first range expected, which may span many blocks.
  std::vector<Range> spoiled_;
};

}  // namespace shard
