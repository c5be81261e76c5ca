// The CUDA kernel that finds the images which nvJPEG has left unwritten, one image for each thread.
#pragma once

#include "gpu/kernel.h"

namespace shard::gpu {

__global__ void __launch_bounds__(block_threads) check_marks(MarkLaunch launch) {
  const unsigned number = (blockIdx.x * block_threads) + threadIdx.x;
  if (number >= launch.count) return;
  MarkedImage& image = launch.images[number];
  bool is_written = false;
  for (unsigned i = 0; i < image.tail_bytes; ++i) is_written |= image.tail[i] != unwritten_mark;
  image.is_written = is_written;
}

}  // namespace shard::gpu
