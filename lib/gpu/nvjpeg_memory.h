// NvjpegMemory: an allocator for nvJPEG's own buffers, which keeps what nvJPEG frees.
#pragma once

#include <cuda_runtime_api.h>

#include <algorithm>
#include <bit>
#include <mutex>
#include <vector>

#include "base/owned.h"

namespace shard::gpu {

/// nvJPEG replaces a buffer whenever an image needs a larger one. By default it calls cudaFree() or
/// cudaFreeHost() for that, which wait for the whole device. Thread-safe.
template <auto allocate_block, auto free_block>
class NvjpegMemory {
 public:
  // These two are nvJPEG's callbacks, with this object as their context.
  static int take(void* context, void** memory, std::size_t bytes, cudaStream_t /*stream*/) try {
    *memory = static_cast<NvjpegMemory*>(context)->lend(std::bit_ceil(bytes));
    return *memory != nullptr ? cudaSuccess : cudaErrorMemoryAllocation;
  } catch (const std::bad_alloc&) {
    return cudaErrorMemoryAllocation;
  }

  static int give_back(void* context, void* memory, std::size_t /*bytes*/,
                       cudaStream_t /*stream*/) {
    NvjpegMemory& self = *static_cast<NvjpegMemory*>(context);
    const std::scoped_lock lock(self.mutex_);
    for (KeptBuffer& buffer : self.buffers_) {
      if (buffer.memory.get() == memory) buffer.state = State::returned;
    }
    return cudaSuccess;
  }

  /// Lets the returned buffers be lent again. Call it once all of nvJPEG's work has ended.
  void reclaim() {
    const std::scoped_lock lock(mutex_);
    for (KeptBuffer& buffer : buffers_) {
      if (buffer.state == State::returned) buffer.state = State::idle;
    }
  }

 private:
  enum class State : std::uint8_t { lent, returned, idle };

  struct KeptBuffer {
    Owned<void, free_block> memory;
    std::size_t bytes = 0;
    State state = State::lent;
  };

  void* lend(std::size_t bytes) {
    const std::scoped_lock lock(mutex_);
    const auto idle = std::ranges::find_if(buffers_, [&](const KeptBuffer& buffer) {
      return buffer.state == State::idle && buffer.bytes == bytes;
    });
    if (idle != buffers_.end()) {
      idle->state = State::lent;
      return idle->memory.get();
    }
    void* memory = nullptr;
    if (allocate_block(&memory, bytes) != cudaSuccess) return nullptr;
    buffers_.push_back({Owned<void, free_block>(memory), bytes});
    return memory;
  }

  std::mutex mutex_;
  std::vector<KeptBuffer> buffers_;
};

}  // namespace shard::gpu
