// launch_checksums(): starts the CUDA kernel that checksums ranges of device memory.
#pragma once

#include <cuda_runtime_api.h>

#include "gpu/checksum.h"

namespace shard::gpu {

/// Every pointer is to device memory.
struct ChecksumLaunch {
  const ChecksumTables* tables = nullptr;
  const std::uint8_t* slot = nullptr;
  const ChecksumRange* ranges = nullptr;
  std::uint32_t* checksums = nullptr;  ///< One for each range.
  unsigned count = 0;                  ///< At least 1.
};

/// Queues the kernel on a stream of the current device.
cudaError_t launch_checksums(const ChecksumLaunch& launch, cudaStream_t stream);

}  // namespace shard::gpu
