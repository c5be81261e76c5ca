// The memory that batches of pixels are handed over in.
#pragma once

#include <atomic>
#include <span>

#include "loader/recycler.h"

namespace shard::loading {

class BatchBuffer {
 public:
  explicit BatchBuffer(std::size_t bytes);
  BatchBuffer(const BatchBuffer&) = delete;
  BatchBuffer& operator=(const BatchBuffer&) = delete;
  ~BatchBuffer();

  [[nodiscard]] std::span<std::byte> span() const { return pages_; }
  [[nodiscard]] bool is_pinned() const { return pinned_by_ != 0; }
  void try_to_pin();

 private:
  /// No Buffer, which a fork would not inherit.
  std::span<std::byte> pages_;
  int pinned_by_ = 0;  ///< A process. Its forks may not call CUDA.
};

/// A canvas is used again only once nobody holds it, and no GPU can still be copying from it.
/// Thread-safe, but meant for the thread that queues the GPU's work: that one cannot be capturing a
/// graph just then.
class BatchBuffers {
 public:
  BatchBuffers(std::size_t bytes, bool pins) : bytes_(bytes), pins_(pins) {}

  std::shared_ptr<BatchBuffer> take();

  [[nodiscard]] bool has_pinned() const { return has_pinned_; }
  [[nodiscard]] double seconds_awaiting_gpu() const { return awaiting_seconds_; }

 private:
  void reclaim();

  std::size_t bytes_;
  bool pins_;
  std::atomic<bool> has_pinned_ = false;
  std::atomic<double> awaiting_seconds_ = 0;
  std::mutex mutex_;
  Recycler<BatchBuffer> lent_;
  std::vector<std::unique_ptr<BatchBuffer>> idle_;
};

}  // namespace shard::loading
