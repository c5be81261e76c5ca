// BatchBuffers: the memory in which batches of pixels are handed over, pinned if a GPU is in use.
#pragma once

#include <atomic>

#include "base/memory/buffer_pool.h"
#include "gpu/pinned_pages.h"

namespace shard::loading {

/// A buffer is reused only once nobody holds it, and no GPU can still be copying from it. If no
/// pinned buffer is free, the batch gets a pageable one, which CUDA reads before a copy's call
/// returns. Thread-safe, but only the main thread pins buffers.
class BatchBuffers {
 public:
  /// How many pinned buffers the program and its GPU can have, beyond those of queued batches.
  static constexpr std::size_t spare_buffers = 8;

  BatchBuffers(std::size_t bytes, std::size_t queued_batches, bool pins_memory)
      : bytes_(bytes), max_pinned_(pins_memory ? queued_batches + spare_buffers : 0) {}

  /// Never waits for the GPU. The buffer may outlive this object, and forked children see it.
  std::shared_ptr<Buffer> take();

  [[nodiscard]] bool has_pinned() const { return has_pinned_; }

 private:
  std::shared_ptr<Buffer> take_pinned();
  std::shared_ptr<Buffer> take_pageable();

  std::size_t bytes_;
  std::size_t max_pinned_;
  std::atomic<bool> has_pinned_ = false;
  std::mutex mutex_;
  std::vector<gpu::PinnedPages> pinned_;
  BufferPool pageable_;
};

}  // namespace shard::loading
