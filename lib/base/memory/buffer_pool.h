// BufferPool: recycles Buffers, since faulting in fresh pages costs more than filling them.
#pragma once

#include <bit>
#include <mutex>
#include <vector>

#include "base/memory/buffer.h"
#include "formats/common/bytes.h"

namespace shard {

/// Thread-safe.
class BufferPool {
 public:
  /// A buffer of at least `bytes`, with any content. `on_fork` applies if a new one is needed.
  Buffer take(std::size_t bytes, OnFork on_fork = OnFork::unmapped) {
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
  void give(Buffer buffer) { state_->add(std::move(buffer)); }
  /// The buffer comes to this pool when its last holder lets go, or is freed if the pool is gone.
  [[nodiscard]] std::shared_ptr<Buffer> share(Buffer buffer) const {
    return {new Buffer(std::move(buffer)), [pool = std::weak_ptr(state_)](Buffer* released) {
              const std::unique_ptr<Buffer> owned(released);
              if (const std::shared_ptr<State> state = pool.lock()) state->add(std::move(*owned));
            }};
  }
  [[nodiscard]] std::size_t idle_buffers() const {
    const std::scoped_lock lock(state_->mutex);
    return state_->idle.size();
  }

 private:
  struct State {
    void add(Buffer buffer) {
      const std::scoped_lock lock(mutex);
      idle.push_back(std::move(buffer));
    }

    std::mutex mutex;
    std::vector<Buffer> idle;
  };

  std::shared_ptr<State> state_ = std::make_shared<State>();
};

}  // namespace shard
