// CRC32C, and the arithmetic that joins checksums without reading their bytes again.
#pragma once

#include <cstdint>

#include "formats/common/bytes.h"

namespace shard {

/// The checksum of `bytes`, continuing from the checksum of whatever came before them.
std::uint32_t crc32c(Bytes bytes, std::uint32_t before = 0);

/// The checksum of two consecutive ranges. The operation is its own inverse: given the checksum of
/// both in place of `second`, it returns that of the second range.
std::uint32_t crc32c_join(std::uint32_t first, std::uint32_t second, std::uint64_t second_bytes);

/// As crc32c() of that many zeros, and faster.
inline std::uint32_t crc32c_of_zeros(std::uint64_t count, std::uint32_t before = 0) {
  return ~crc32c_join(~before, 0, count);
}

/// Checksums a stream and its consecutive parts while reading each byte once.
class SegmentedCrc {
 public:
  void update(Bytes bytes) {
    part_ = crc32c(bytes, part_);
    part_bytes_ += bytes.size();
  }

  /// In place of update(), as the first call after begin_part(), for bytes of a known checksum.
  void update_known(std::uint32_t crc, std::uint64_t count) {
    part_ = crc;
    part_bytes_ = count;
  }

  void update_zeros(std::uint64_t count) {
    part_ = crc32c_of_zeros(count, part_);
    part_bytes_ += count;
  }

  /// Cheapest after whole tar blocks, since joining skips the zero bytes of a length.
  void begin_part() {
    before_ = whole();
    part_ = 0;
    part_bytes_ = 0;
  }

  /// The checksum of the bytes since begin_part().
  [[nodiscard]] std::uint32_t part() const { return part_; }

  [[nodiscard]] std::uint32_t whole() const { return crc32c_join(before_, part_, part_bytes_); }

 private:
  std::uint32_t before_ = 0;
  std::uint32_t part_ = 0;
  std::uint64_t part_bytes_ = 0;
};

}  // namespace shard
