// The CRC32C kernel's arithmetic and thread layout. The tests also run it on the host.
//
// A warp takes one range. Each of its threads checksums one slice and multiplies the result by x to
// the number of bits that follow the slice. The XOR of those products is the range's CRC32C.
#pragma once

#include <cstdint>

#include "formats/common/crc32c_math.h"

namespace shard::gpu {

/// A range of a slot. It is fastest if it starts at a multiple of 16. The kernel reads it from host
/// memory, and the alignment makes that one load.
struct alignas(8) ChecksumRange {
  static constexpr std::uint32_t max_bytes = 16 << 10;

  std::uint32_t offset = 0;
  std::uint32_t size = 0;
};

inline constexpr unsigned warp_threads = 32;
inline constexpr unsigned block_threads = 256;

constexpr unsigned blocks_for(unsigned ranges) {
  return ((ranges * warp_threads) + block_threads - 1) / block_threads;
}

SHARD_HOST_DEVICE constexpr unsigned range_of(unsigned block, unsigned thread) {
  return ((block * block_threads) + thread) / warp_threads;
}

/// Plain arrays, since device code cannot call std::array's members.
struct ChecksumTables {
  static constexpr unsigned digit_values = 128;
  static_assert(digit_values * digit_values >= ChecksumRange::max_bytes);

  std::uint32_t bytes[4][256];            ///< [n][b]: the register after b and n zero bytes.
  std::uint32_t shifts[2][digit_values];  ///< [n][d]: x^(8 * d * 128^n).
};

inline ChecksumTables make_checksum_tables() {
  ChecksumTables tables{};
  for (unsigned n = 0; n < 4; ++n) {
    const std::uint32_t shift = crc_math::x_to_the(std::uint64_t{8} * (n + 1));
    for (unsigned byte = 0; byte < 256; ++byte) {
      tables.bytes[n][byte] = crc_math::multiply(byte, shift);
    }
  }
  for (std::uint64_t digit = 0; digit < ChecksumTables::digit_values; ++digit) {
    tables.shifts[0][digit] = crc_math::x_to_the(8 * digit);
    tables.shifts[1][digit] = crc_math::x_to_the(8 * digit * ChecksumTables::digit_values);
  }
  return tables;
}

/// What a thread loads in one instruction. Memory is read through it whatever its own type.
struct alignas(16) [[gnu::may_alias]] Quad {
  std::uint32_t words[4];
};
inline constexpr std::uint32_t quad_bytes = sizeof(Quad);

SHARD_HOST_DEVICE inline std::uint32_t checksum_slice(const ChecksumTables& tables,
                                                      const std::uint8_t* data,
                                                      std::uint32_t size) {
  const bool aligned = reinterpret_cast<std::uintptr_t>(data) % quad_bytes == 0;
  std::uint32_t state = ~0U;
  for (; aligned && size >= quad_bytes; data += quad_bytes, size -= quad_bytes) {
    const Quad quad = *reinterpret_cast<const Quad*>(data);
    for (const std::uint32_t word : quad.words) {
      state ^= word;
      state = tables.bytes[3][state & 255] ^ tables.bytes[2][(state >> 8) & 255] ^
              tables.bytes[1][(state >> 16) & 255] ^ tables.bytes[0][state >> 24];
    }
  }
  for (; size > 0; --size) state = tables.bytes[0][(state ^ *data++) & 255] ^ (state >> 8);
  return ~state;
}

/// One thread's term of its range's checksum. `thread` is its number in the block.
SHARD_HOST_DEVICE inline std::uint32_t checksum_term(const ChecksumTables& tables,
                                                     const std::uint8_t* slot, ChecksumRange range,
                                                     unsigned thread) {
  constexpr std::uint32_t round_bytes = warp_threads * quad_bytes;
  const std::uint32_t slice_bytes = (range.size + round_bytes - 1) / round_bytes * quad_bytes;
  const std::uint32_t begin = (thread % warp_threads) * slice_bytes;
  if (begin >= range.size) return 0;
  const std::uint32_t size = range.size - begin < slice_bytes ? range.size - begin : slice_bytes;
  const std::uint32_t after = range.size - begin - size;
  const std::uint32_t shift =
      crc_math::multiply(tables.shifts[0][after % ChecksumTables::digit_values],
                         tables.shifts[1][after / ChecksumTables::digit_values]);
  return crc_math::multiply(checksum_slice(tables, slot + range.offset + begin, size), shift);
}

}  // namespace shard::gpu
