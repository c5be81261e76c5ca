// Runs the checksum kernel's source on the CPU, thread by thread.
#pragma once

#include <span>
#include <vector>

#include "gpu/checksum.h"

namespace shard::test {

/// What kernel.cu does, over the same grid, one thread after another.
inline std::vector<std::uint32_t> run_kernel_on_cpu(const gpu::ChecksumTables& tables,
                                                    const std::uint8_t* slot,
                                                    std::span<const gpu::ChecksumRange> ranges) {
  std::vector<std::uint32_t> checksums(ranges.size());
  for (unsigned block = 0; block < gpu::blocks_for(static_cast<unsigned>(ranges.size())); ++block) {
    for (unsigned thread = 0; thread < gpu::block_threads; ++thread) {
      const unsigned range = gpu::range_of(block, thread);
      if (range >= ranges.size()) continue;
      checksums[range] ^= gpu::checksum_term(tables, slot, ranges[range], thread);
    }
  }
  return checksums;
}

}  // namespace shard::test
