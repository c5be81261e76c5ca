// Chooses a pinned or a pageable buffer for each batch, and limits the number of each kind.
#include "loader/batch_buffer.h"

namespace shard::loading {

std::shared_ptr<Buffer> BatchBuffers::take() {
  const std::scoped_lock lock(mutex_);
  const std::shared_ptr<Buffer> pinned = max_pinned_ > 0 ? take_pinned() : nullptr;
  return pinned ? pinned : take_pageable();
}

std::shared_ptr<Buffer> BatchBuffers::take_pinned() {
  std::erase_if(pinned_, [](const gpu::PinnedPages& pages) {
    return pages.state() == gpu::PinnedPages::State::retired;
  });
  gpu::poll_pinned_pages();
  for (const gpu::PinnedPages& pages : pinned_) {
    if (std::shared_ptr<Buffer> buffer = pages.lend()) return buffer;
  }
  if (pinned_.size() == max_pinned_) return nullptr;
  std::optional<gpu::PinnedPages> pages = gpu::PinnedPages::allocate(bytes_);
  if (!pages) return nullptr;
  has_pinned_ = true;
  if (pageable_.idle_buffers() > 0) pageable_.take(0);  // the new buffer replaces it
  return pinned_.emplace_back(std::move(*pages)).lend();
}

std::shared_ptr<Buffer> BatchBuffers::take_pageable() {
  // Any more were held by a caller that gathered batches, and are freed.
  while (pageable_.idle_buffers() > spare_buffers) pageable_.take(0);
  // The pool would round the size of a new buffer up.
  return pageable_.share(pageable_.idle_buffers() > 0 ? pageable_.take(bytes_)
                                                      : Buffer(bytes_, OnFork::inherited));
}

}  // namespace shard::loading
