#include "loader/slab_allocator.h"

#include <algorithm>
#include <utility>

#include "formats/common/bytes.h"

namespace shard::loading {

SlabAllocator::SlabAllocator(std::uint64_t window_bytes)
    : slab_bytes_(round_up(std::clamp<std::uint64_t>(window_bytes / 4, 1, 64 << 20), 2 << 20)) {}

std::shared_ptr<std::byte[]> SlabAllocator::take(std::size_t bytes) {
  if (bytes > slab_bytes_ / 2) {
    const auto own = std::make_shared<Buffer>(bytes, OnFork::inherited);
    return {own, own->data()};
  }
  const std::scoped_lock lock(mutex_);
  if (!current_ || used_ + bytes > slab_bytes_) {
    current_ = pool_.share(pool_.take(slab_bytes_, OnFork::inherited));
    used_ = 0;
  }
  const std::size_t begin = std::exchange(used_, used_ + round_up(bytes, 64));
  return {current_, current_->data() + begin};
}

}  // namespace shard::loading
