// SlabAllocator: memory for chunks, cut in order from large slabs that are reused.
#pragma once

#include <algorithm>
#include <utility>

#include "base/memory/buffer_pool.h"
#include "formats/common/bytes.h"

namespace shard::loading {

/// Chunks differ in size, and would fragment the heap further with every epoch. Thread-safe.
class SlabAllocator {
 public:
  /// `window_bytes` is about how much memory is in use at a time.
  explicit SlabAllocator(std::uint64_t window_bytes)
      : slab_bytes_(window_bytes < (4 << 20)
                        ? 512 << 10  // less than a huge page, for tiny Loaders
                        : round_up(std::min<std::uint64_t>(window_bytes / 4, 64 << 20), 2 << 20)) {}

  /// The memory may outlive the allocator. `alignment` is at most `page_bytes`.
  std::shared_ptr<std::byte[]> take(std::size_t bytes, std::size_t alignment = 64) {
    if (bytes > slab_bytes_ / 2) {
      const auto own = std::make_shared<Buffer>(bytes, OnFork::inherited);
      return {own, own->data()};
    }
    const std::scoped_lock lock(mutex_);
    used_ = round_up(used_, alignment);
    if (!current_ || used_ + bytes > slab_bytes_) {
      current_ = pool_.share(pool_.take(slab_bytes_, OnFork::inherited));
      used_ = 0;
    }
    const std::size_t begin = std::exchange(used_, used_ + bytes);
    return {current_, current_->data() + begin};
  }

 private:
  std::size_t slab_bytes_;
  std::mutex mutex_;
  BufferPool pool_;
  std::shared_ptr<Buffer> current_;
  std::size_t used_ = 0;
};

}  // namespace shard::loading
