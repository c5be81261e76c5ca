#include "load/slabs.h"

#include <utility>

#include "formats/common/bytes.h"

namespace shard::loading {

std::shared_ptr<std::byte[]> Slabs::take(std::size_t bytes) {
  if (bytes > Slab::bytes / 4) {
    const auto own = std::make_shared<Canvas>(bytes);
    return {own, own->span().data()};
  }
  const std::scoped_lock lock(mutex_);
  if (!current_ || used_ + bytes > Slab::bytes) {
    current_ = recycler_.lend();
    used_ = 0;
  }
  const std::size_t begin = std::exchange(used_, used_ + round_up(bytes, 64));
  return {current_, current_->pages.span().data() + begin};
}

}  // namespace shard::loading
