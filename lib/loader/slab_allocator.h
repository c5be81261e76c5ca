#pragma once

#include <optional>

#include "loader/batch_buffer.h"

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
  using Slab = std::optional<BatchBuffer>;

  std::size_t slab_bytes_;
  std::mutex mutex_;
  Recycler<Slab> recycler_;
  std::shared_ptr<Slab> current_;
  std::size_t used_ = 0;
};

}  // namespace shard::loading
