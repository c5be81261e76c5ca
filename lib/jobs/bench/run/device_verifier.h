// DeviceVerifier: proves, by checksums taken on a GPU, that a stream of blocks arrived intact.
#pragma once

#include <deque>

#include "formats/index/index.h"
#include "gpu/gpu.h"

namespace shard {

/// Where bytes that do not match their checksum on a GPU were damaged.
enum class DamagePlace : std::uint8_t {
  transfer,     ///< The host's bytes differ from the GPU's.
  before_copy,  ///< The host had the same bytes.
  unknown,      ///< Some of them had left the host's ring by then, or were never in it.
};

struct CorruptRange {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  DamagePlace place = DamagePlace::unknown;
};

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
    link_.check(slot, add_block(slot, block_bytes, {}));
  }

  /// Returns once the slot may be overwritten, on the host and on the device.
  void reclaim(std::size_t slot);
  void reclaim_all() {
    while (!in_flight_.empty()) receive_oldest();
  }

  [[nodiscard]] const Index* index() const { return index_; }
  [[nodiscard]] std::uint64_t sent_bytes() const { return sent_; }
  /// How much of the stream has been compared with its checksums.
  [[nodiscard]] std::uint64_t checked_bytes() const { return checked_; }
  /// Whether any byte of a checked range may have arrived changed.
  [[nodiscard]] bool is_corrupt(std::uint64_t begin, std::uint64_t end) const {
    return find_corrupt(begin, end) != nullptr;
  }
  /// The first member or block in a checked range that does not match. Null if there is none.
  [[nodiscard]] const CorruptRange* find_corrupt(std::uint64_t begin, std::uint64_t end) const;

 private:
  struct ExpectedRange {
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
    std::uint32_t crc = 0;
  };

  struct SentBlock {
    std::size_t slot = 0;
    std::vector<gpu::ChecksumRange> ranges;
    Bytes on_host;  ///< Empty if the block was not sent from the host.
  };

  std::span<const gpu::ChecksumRange> add_block(std::size_t slot, std::size_t block_bytes,
                                                Bytes on_host);
  bool expect_next_member();
  void receive_oldest();
  /// For the first range expected, which ends with the last of these `checksums` of `block`.
  [[nodiscard]] DamagePlace locate_damage(const SentBlock& block,
                                          std::span<const std::uint32_t> checksums) const;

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
  std::vector<CorruptRange> corrupt_;
};

}  // namespace shard
