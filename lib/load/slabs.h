#pragma once

#include "load/canvas.h"

namespace shard::loading {

/// Memory for pieces, cut in order from large slabs that are used again and again. Pieces differ in
/// size, and from the heap they would fragment it further with every epoch. Thread-safe.
class Slabs {
 public:
  /// It may outlive the slabs.
  std::shared_ptr<std::byte[]> take(std::size_t bytes);

 private:
  struct Slab {
    static constexpr std::size_t bytes = 16 << 20;
    Canvas pages{bytes};
  };

  std::mutex mutex_;
  Recycler<Slab> recycler_;
  std::shared_ptr<Slab> current_;
  std::size_t used_ = 0;
};

}  // namespace shard::loading
