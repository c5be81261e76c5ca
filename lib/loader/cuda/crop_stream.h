// CropStream: the loader's own CUDA stream, which uploads pixels and runs the crop kernel.
#pragma once

#include <mutex>

#include "gpu/crop.h"
#include "gpu/runtime.h"
#include "media/image/pixel_format.h"

namespace shard::loading {

/// The kernel's entry that takes `crop` from an RGB image of `size`, as the CPU would.
gpu::CropImage crop_entry(const void* source, image::Size size, const image::CropSpec& crop,
                          void* target);

struct DeviceCopy {
  void* to = nullptr;
  const void* from = nullptr;
  std::size_t bytes = 0;
  cudaMemcpyKind kind = cudaMemcpyHostToDevice;
};

/// Thread-safe, but only for threads that have entered the GPU.
class CropStream {
 public:
  CropStream(const gpu::Gpu& gpu, const image::PixelFormat& format, image::ResizeFilter filter,
             std::size_t max_images);

  /// Makes the copies, runs one kernel for all the images, and waits. Either list may be empty.
  void run(std::span<const DeviceCopy> copies, std::span<const gpu::CropImage> images);

 private:
  gpu::PinnedArray<gpu::CropFormat> host_format_;
  gpu::PinnedArray<gpu::CropImage> host_images_;
  gpu::DeviceMemory format_;
  gpu::DeviceMemory images_;
  std::mutex mutex_;
  gpu::BlockingStream stream_;
};

}  // namespace shard::loading
