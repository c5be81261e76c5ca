// Implements BufferPool as a stack, so that the most recently used buffer is reused first.
#include "base/memory/buffer_pool.h"

#include <bit>

#include "formats/common/bytes.h"

namespace shard {

Buffer BufferPool::take(std::size_t bytes, OnFork on_fork) {
  if (const std::scoped_lock lock(state_->mutex); !state_->idle.empty()) {
    Buffer buffer = std::move(state_->idle.back());
    state_->idle.pop_back();
    if (buffer.size() >= bytes) return buffer;
  }
  // Whole huge pages for large buffers; the next request is seldom for exactly the same size.
  constexpr std::size_t huge_page_bytes = 2 << 20;
  const bool is_large = bytes > huge_page_bytes / 2;
  return Buffer(is_large ? round_up(bytes, huge_page_bytes) : std::bit_ceil(bytes), on_fork);
}

std::shared_ptr<Buffer> BufferPool::share(Buffer buffer) const {
  return {new Buffer(std::move(buffer)), [pool = std::weak_ptr(state_)](Buffer* released) {
            const std::unique_ptr<Buffer> owned(released);
            if (const std::shared_ptr<State> state = pool.lock()) state->add(std::move(*owned));
          }};
}

}  // namespace shard
