// The CUDA kernel that computes the CRC32C of ranges of device memory, one range for each warp.
#pragma once

#include "gpu/kernel.h"

namespace shard::gpu {

__global__ void __launch_bounds__(block_threads) checksum_ranges(ChecksumLaunch launch) {
  // Look-ups are scattered, which shared memory serves far better than global or constant memory.
  __shared__ ChecksumTables tables;
  const auto* from = reinterpret_cast<const std::uint32_t*>(launch.tables);
  auto* to = reinterpret_cast<std::uint32_t*>(&tables);
  for (unsigned i = threadIdx.x; i < sizeof tables / sizeof *to; i += block_threads) {
    to[i] = from[i];
  }
  __syncthreads();

  // A warp's threads share their range, so they all leave here or all reach the shuffles.
  const unsigned range = range_of(blockIdx.x, threadIdx.x);
  if (range >= launch.count) return;
  std::uint32_t sum = checksum_term(tables, launch.slot, launch.ranges[range], threadIdx.x);
  for (int distance = warp_threads / 2; distance > 0; distance /= 2) {
    sum ^= __shfl_xor_sync(~0U, sum, distance);
  }
  if (threadIdx.x % warp_threads == 0) launch.checksums[range] = sum;
}

}  // namespace shard::gpu
