#pragma once

#include "base/memory/buffer_pool.h"

namespace shard::loading {

/// Memory for pieces, cut in order from large slabs that are used again and again. Pieces differ in
/// size, and from the heap they would fragment it further with every epoch. Thread-safe.
class SlabAllocator {
 public:
  /// For a job that takes about so many bytes at a time.
  explicit SlabAllocator(std::uint64_t window_bytes);

  /// It may outlive the slabs.
  std::shared_ptr<std::byte[]> take(std::size_t bytes);

 private:
  std::size_t slab_bytes_;
  std::mutex mutex_;
  BufferPool pool_;
  std::shared_ptr<Buffer> current_;
  std::size_t used_ = 0;
};

}  // namespace shard::loading
