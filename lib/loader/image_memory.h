// ImageMemory: reused memory for images that each have their own size, up to a limit.
#pragma once

#include <atomic>

#include "base/memory/buffer_pool.h"

namespace shard::loading {

/// Cuts images from slabs, in order. A slab is reused once none of its images is held. Thread-safe.
class ImageMemory {
 public:
  explicit ImageMemory(std::uint64_t max_bytes) : max_bytes_(max_bytes) {}

  /// Null if the slabs in use would exceed the limit. The memory may outlive this object, and
  /// forked children see it.
  std::shared_ptr<std::byte[]> take(std::size_t bytes);

 private:
  std::shared_ptr<Buffer> take_slab(std::size_t least_bytes);

  std::uint64_t max_bytes_;
  std::shared_ptr<std::atomic<std::uint64_t>> mapped_bytes_ =
      std::make_shared<std::atomic<std::uint64_t>>();
  std::mutex mutex_;
  BufferPool pool_;
  std::shared_ptr<Buffer> current_;
  std::size_t used_ = 0;
};

}  // namespace shard::loading
