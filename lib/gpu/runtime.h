// Wraps the CUDA runtime: owners for its objects, and exceptions for its errors.
#pragma once

#include <cuda_runtime_api.h>

#include "base/memory/buffer.h"
#include "base/owned.h"
#include "gpu/gpu.h"

namespace shard::gpu {

/// Throws Error, saying that CUDA could not do `action`.
void require(cudaError_t status, std::string_view action);

/// Every thread has a current device, so each entry into this module selects its own.
void select(const Gpu& gpu);

/// cudaStreamDestroy() alone returns at once, while the work continues.
cudaError_t drain_and_destroy(cudaStream_t stream);

using DeviceMemory = Owned<void, cudaFree>;
using Pinning = Owned<void, cudaHostUnregister>;
using CudaEvent = Owned<CUevent_st, cudaEventDestroy>;
/// Declare it after all that its work uses, so that it drains before they are released.
using CudaStream = Owned<CUstream_st, drain_and_destroy>;

// These belong to the current device.
DeviceMemory allocate(std::size_t bytes);
CudaEvent make_event();
/// Its kernels start before those that wait in streams of the usual priority.
CudaStream make_stream();

void queue_copy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                cudaStream_t stream);

/// A stream whose caller sleeps until its work is done. For one thread at a time.
class BlockingStream {
 public:
  /// Calls `queue_work`, and waits for what it has queued, even if it throws.
  void run(const std::function<void(cudaStream_t)>& queue_work);

 private:
  CudaEvent done_ = make_event();
  CudaStream stream_ = make_stream();
};

/// Pins pages of our own, because direct I/O into cudaHostAlloc's is not promised to work. Pages
/// not yet touched are placed on the GPU's NUMA node.
Pinning pin(const Gpu& gpu, std::span<std::byte> pages);

/// An array in pinned memory.
template <class T>
class PinnedArray {
 public:
  PinnedArray(const Gpu& gpu, std::size_t count)
      : pages_(count * sizeof(T)), pinning_(pin(gpu, pages_.span())) {}

  [[nodiscard]] T* data() const { return reinterpret_cast<T*>(pages_.data()); }

 private:
  Buffer pages_;
  Pinning pinning_;
};

}  // namespace shard::gpu
