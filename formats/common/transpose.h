// transpose_tile(): transposes 16 rows of 16 bytes, inside a kernel.
#pragma once

#include <cstdint>
#include <cstring>

#include "formats/common/cpu_dispatch.h"

namespace shard {

using Row16 = std::uint8_t __attribute__((vector_size(16)));

/// Interleaving the upper half of the rows with the lower half, four times over, transposes them.
SHARD_KERNEL void transpose_tile(const std::uint8_t* in, std::size_t in_stride, std::uint8_t* out,
                                 std::size_t out_stride) {
  Row16 rows[16];
  for (std::size_t i = 0; i < 16; ++i) std::memcpy(&rows[i], in + (i * in_stride), 16);
#pragma GCC unroll 4
  for (int round = 0; round < 4; ++round) {
    Row16 mixed[16];
    for (std::size_t i = 0; i < 8; ++i) {
      mixed[2 * i] = __builtin_shufflevector(rows[i], rows[i + 8], 0, 16, 1, 17, 2, 18, 3, 19, 4,
                                             20, 5, 21, 6, 22, 7, 23);
      mixed[(2 * i) + 1] = __builtin_shufflevector(rows[i], rows[i + 8], 8, 24, 9, 25, 10, 26, 11,
                                                   27, 12, 28, 13, 29, 14, 30, 15, 31);
    }
    for (std::size_t i = 0; i < 16; ++i) rows[i] = mixed[i];
  }
  for (std::size_t i = 0; i < 16; ++i) std::memcpy(out + (i * out_stride), &rows[i], 16);
}

}  // namespace shard
