#include "gpu/kernel.h"

namespace shard::gpu {
namespace {

__global__ void __launch_bounds__(block_threads) checksum_pieces(ChecksumLaunch launch) {
  // Look-ups are scattered, which shared memory serves far better than the other kinds.
  __shared__ ChecksumTables tables;
  const auto* from = reinterpret_cast<const std::uint32_t*>(launch.tables);
  auto* to = reinterpret_cast<std::uint32_t*>(&tables);
  for (unsigned i = threadIdx.x; i < sizeof tables / sizeof *to; i += block_threads) {
    to[i] = from[i];
  }
  __syncthreads();

  // A warp's threads share their piece, so they all leave here or all reach the shuffles.
  const unsigned piece = piece_of(blockIdx.x, threadIdx.x);
  if (piece >= launch.count) return;
  std::uint32_t sum = checksum_term(tables, launch.slot, launch.pieces[piece], threadIdx.x);
  for (int distance = warp_threads / 2; distance > 0; distance /= 2) {
    sum ^= __shfl_xor_sync(~0U, sum, distance);
  }
  if (threadIdx.x % warp_threads == 0) launch.checksums[piece] = sum;
}

}  // namespace

cudaError_t launch_checksums(const ChecksumLaunch& launch, cudaStream_t stream) {
  cudaGetLastError();  // what another library left there is not this launch's fault
  checksum_pieces<<<blocks_for(launch.count), block_threads, 0, stream>>>(launch);
  return cudaGetLastError();
}

}  // namespace shard::gpu
