#include "loader/batch_buffer.h"

#include <shard/error.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/stopwatch.h"
#include "gpu/driver.h"

namespace shard::loading {
namespace {

/// Waiting for the GPU ends the CPU's lead over it, so one wait is to free several canvases.
constexpr std::size_t canvases_per_wait = 4;

}  // namespace

BatchBuffer::BatchBuffer(std::size_t bytes) {
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  madvise(pages, bytes, MADV_HUGEPAGE);  // advice, so failure is harmless
  pages_ = {static_cast<std::byte*>(pages), bytes};
}

BatchBuffer::~BatchBuffer() {
  if (pinned_by_ == getpid()) {
    std::ignore = gpu::await_program();
    gpu::unpin_for_program(pages_);
  }
  munmap(pages_.data(), pages_.size());
}

void BatchBuffer::try_to_pin() {
  if (!is_pinned() && gpu::pin_for_program(span())) pinned_by_ = getpid();
}

void BatchBuffers::reclaim() {
  std::vector<std::unique_ptr<BatchBuffer>> returned =
      lent_.collect(has_pinned_ ? canvases_per_wait : 1);
  if (has_pinned_ && !returned.empty()) {
    const Stopwatch clock;
    if (!gpu::await_program()) {
      throw Error(ErrorKind::io, {},
                  "CUDA reports a failure, so it is not known whether earlier batches have been "
                  "copied; look for a faulty kernel, or pass pin_memory=False");
    }
    awaiting_seconds_ += clock.seconds();
  }
  // Any more were held by a caller that gathered batches, and are freed.
  returned.resize(std::min(returned.size(), 2 * canvases_per_wait));
  idle_ = std::move(returned);
}

std::shared_ptr<BatchBuffer> BatchBuffers::take() {
  const std::scoped_lock lock(mutex_);
  if (idle_.empty()) reclaim();
  if (idle_.empty()) idle_.push_back(std::make_unique<BatchBuffer>(bytes_));
  std::unique_ptr<BatchBuffer> buffer = std::move(idle_.back());
  idle_.pop_back();
  if (pins_) buffer->try_to_pin();
  has_pinned_ = has_pinned_ || buffer->is_pinned();
  return lent_.lend(std::move(buffer));
}

}  // namespace shard::loading
