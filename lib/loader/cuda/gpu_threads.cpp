// Sets up the loader's threads for CUDA, and notices forks.
#include "loader/cuda/gpu_threads.h"

#include <unistd.h>

#include <atomic>

#include "base/message.h"
#include "base/threads/thread_pool.h"

namespace shard::loading {
namespace {

std::atomic<pid_t>& first_process() {
  static std::atomic<pid_t> process = 0;
  return process;
}

/// The device that this thread has entered, or -1.
int& entered_device() {
  thread_local int device = -1;
  return device;
}

}  // namespace

void enter_gpu(const gpu::Gpu& gpu) {
  if (entered_device() == gpu.number) return;
  gpu::select(gpu);  // first, since any other call could create a context on device 0
  cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
  gpu::require(cudaThreadExchangeStreamCaptureMode(&mode), "set a thread's capture mode");
  entered_device() = gpu.number;
}

bool is_forked() {
  const pid_t first = first_process();
  return first != 0 && first != getpid();
}

void require_not_forked() {
  require_usage(!is_forked(),
                "this process was forked from one that uses CUDA, so it cannot use the GPU or a "
                "batch on it. Start the process with \"spawn\", or omit device=");
  first_process() = getpid();
}

void destroy_on_gpu(const gpu::Gpu& gpu, std::function<void()> destroy) noexcept try {
  if (is_forked()) return;
  if (entered_device() == gpu.number) {
    destroy();
    return;
  }
  ThreadPool thread({.max_threads = 1, .abandon_stuck_threads = true});
  std::promise<void> started;
  const std::future<void> has_started = started.get_future();
  thread.submit([gpu, destroy = std::move(destroy), started = std::move(started)]() mutable {
    started.set_value();
    try {
      enter_gpu(gpu);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): freeing needs no current device
    }
    destroy();
  });
  has_started.wait();              // the pool would drop a task that has not started
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a leak is all that is left
}

}  // namespace shard::loading
