// DeviceVerifier: proves, by checksums taken on a GPU, that a stream of blocks arrived intact.
#pragma once

#include <deque>

#include "formats/index/index.h"
#include "gpu/gpu.h"

namespace shard {

/// With an index, the stream is its shard, and each member is compared with its entry, header and
/// padding included. Without one, each block is compared with its checksum on the host.
class DeviceVerifier {
 public:
  /// `index` may be null. Both arguments must outlive the verifier.
  DeviceVerifier(gpu::DeviceLink& link, const Index* index) : link_(link), index_(index) {}

  /// Sends the stream's next block. The slot must have been reclaimed.
  void send(std::size_t slot, Bytes block);
  /// Like send(), for a block that is already on the device. Needs an index.
  void check(std::size_t slot, std::size_t block_bytes) {
    link_.check(slot, add_block(slot, block_bytes));
  }

  /// Returns once the slot may be overwritten, on the host and on the device.
  void reclaim(std::size_t slot);
  void reclaim_all() {
    while (!in_flight_.empty()) receive_oldest();
  }

  [[nodiscard]] std::uint64_t sent_bytes() const { return sent_; }
  /// How much of the stream has been compared with its checksums.
  [[nodiscard]] std::uint64_t checked_bytes() const { return checked_; }
  /// Whether any byte of a checked range may have arrived changed.
  [[nodiscard]] bool is_corrupt(std::uint64_t begin, std::uint64_t end) const;

 private:
  struct ExpectedRange {
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
    std::uint32_t crc = 0;
  };

  struct SentBlock {
    std::size_t slot = 0;
    std::vector<gpu::ChecksumRange> ranges;
  };

  std::span<const gpu::ChecksumRange> add_block(std::size_t slot, std::size_t block_bytes);
  bool expect_next_member();
  void receive_oldest();

  gpu::DeviceLink& link_;
  const Index* index_;
  std::size_t next_member_ = 0;
  std::deque<ExpectedRange> expected_;
  std::deque<SentBlock> in_flight_;
  std::uint64_t sent_ = 0;
  std::uint64_t planned_ = 0;  ///< The end of the last range expected.
  std::uint64_t received_ = 0;
  std::uint64_t checked_ = 0;
  std::uint32_t crc_so_far_ = 0;  ///< Of the first range expected, which may span many blocks.
  std::vector<ExpectedRange> corrupt_;
};

}  // namespace shard
