// The arguments of each CUDA kernel, and the functions that start them.
// Every pointer is a device address, and every count is at least 1.
#pragma once

#include <cuda_runtime_api.h>

#include "gpu/checksum.h"
#include "gpu/crop.h"

namespace shard::gpu {

struct ChecksumLaunch {
  const ChecksumTables* tables = nullptr;
  const std::uint8_t* slot = nullptr;
  const ChecksumRange* ranges = nullptr;
  std::uint32_t* checksums = nullptr;  ///< One for each range.
  unsigned count = 0;

  [[nodiscard]] unsigned blocks() const { return blocks_for(count); }
};

struct CropLaunch {
  const CropFormat* format = nullptr;
  const CropImage* images = nullptr;
  unsigned count = 0;
  unsigned blocks_per_image = 1;  ///< Any number gives the same result.

  [[nodiscard]] unsigned blocks() const { return count * blocks_per_image; }
};

struct MarkLaunch {
  MarkedImage* images = nullptr;
  unsigned count = 0;

  [[nodiscard]] unsigned blocks() const { return (count + block_threads - 1) / block_threads; }
};

// Each queues its kernel on a stream of the current device, as blocks() of `block_threads` threads.
cudaError_t launch_checksums(const ChecksumLaunch& launch, cudaStream_t stream);
cudaError_t launch_crops(const CropLaunch& launch, cudaStream_t stream);
cudaError_t launch_mark_check(const MarkLaunch& launch, cudaStream_t stream);

}  // namespace shard::gpu
