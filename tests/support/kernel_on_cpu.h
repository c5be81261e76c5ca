#pragma once

#include <span>
#include <vector>

#include "gpu/checksum.h"

namespace shard::test {

/// What kernel.cu does, over the same grid, one thread after another.
inline std::vector<std::uint32_t> run_kernel_on_cpu(const gpu::ChecksumTables& tables,
                                                    const std::uint8_t* slot,
                                                    std::span<const gpu::ChecksumRange> pieces) {
  std::vector<std::uint32_t> checksums(pieces.size());
  for (unsigned block = 0; block < gpu::blocks_for(static_cast<unsigned>(pieces.size())); ++block) {
    for (unsigned thread = 0; thread < gpu::block_threads; ++thread) {
      const unsigned piece = gpu::piece_of(block, thread);
      if (piece >= pieces.size()) continue;
      checksums[piece] ^= gpu::checksum_term(tables, slot, pieces[piece], thread);
    }
  }
  return checksums;
}

}  // namespace shard::test
