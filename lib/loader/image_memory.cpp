// Cuts ImageMemory's slabs, and counts their bytes from mapping to unmapping.
#include "loader/image_memory.h"

#include <algorithm>
#include <utility>

namespace shard::loading {

std::shared_ptr<std::byte[]> ImageMemory::take(std::size_t bytes) {
  bytes = round_up(bytes, 64);
  const std::scoped_lock lock(mutex_);
  if (!current_ || used_ + bytes > current_->size()) {
    current_.reset();
    current_ = take_slab(bytes);
    used_ = 0;
    if (!current_) return nullptr;
  }
  return {current_, current_->data() + std::exchange(used_, used_ + bytes)};
}

std::shared_ptr<Buffer> ImageMemory::take_slab(std::size_t least_bytes) {
  // Slabs that are too small are freed, so that all end up fitting the dataset's images.
  while (pool_.idle_buffers() > 0) {
    Buffer idle = pool_.take(0);
    if (idle.size() >= least_bytes) return pool_.share(std::move(idle));
  }
  constexpr std::uint64_t huge_page_bytes = 2 << 20;
  const std::uint64_t usual_bytes = std::min<std::uint64_t>(max_bytes_ / 16, 16 << 20);
  const std::uint64_t bytes =
      round_up(std::max<std::uint64_t>(least_bytes, usual_bytes), huge_page_bytes);
  if (*mapped_bytes_ + bytes > max_bytes_) return nullptr;
  Buffer slab(bytes, OnFork::inherited);
  *mapped_bytes_ += bytes;
  slab.finalizer() = [mapped = mapped_bytes_](std::span<std::byte> pages) {
    *mapped -= pages.size();
  };
  return pool_.share(std::move(slab));
}

}  // namespace shard::loading
