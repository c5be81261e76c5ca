// BufferPool: recycles Buffers, since faulting in fresh pages costs more than filling them.
#pragma once

#include <mutex>
#include <vector>

#include "base/memory/buffer.h"

namespace shard {

/// Thread-safe.
class BufferPool {
 public:
  /// A buffer of at least `bytes`, with any content. `on_fork` applies if a new one is needed.
  Buffer take(std::size_t bytes, OnFork on_fork = OnFork::unmapped);
  void give(Buffer buffer) { state_->add(std::move(buffer)); }
  /// The buffer comes to this pool when its last holder lets go, or is freed if the pool is gone.
  [[nodiscard]] std::shared_ptr<Buffer> share(Buffer buffer) const;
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
