// BatchBuffers: the memory in which batches of pixels are handed over, pinned if a GPU is in use.
#pragma once

#include <atomic>

#include "base/memory/buffer_pool.h"

namespace shard::loading {

/// A buffer is reused only once nobody holds it, and no GPU can still be copying from it.
/// Thread-safe, but meant for the thread that queues the GPU's work, since that thread cannot be
/// capturing a CUDA graph during the call.
class BatchBuffers {
 public:
  BatchBuffers(std::size_t bytes, bool pins_memory) : bytes_(bytes), pins_memory_(pins_memory) {}

  /// The buffer may outlive this object, and forked children see it.
  std::shared_ptr<Buffer> take();

  [[nodiscard]] bool has_pinned() const { return has_pinned_; }
  [[nodiscard]] double seconds_awaiting_gpu() const { return awaiting_seconds_; }

 private:
  void reclaim();

  std::size_t bytes_;
  bool pins_memory_;
  std::atomic<bool> has_pinned_ = false;
  std::atomic<double> awaiting_seconds_ = 0;
  std::mutex mutex_;
  BufferPool released_;  ///< A GPU may still be copying from these buffers.
  BufferPool reusable_;
};

}  // namespace shard::loading
