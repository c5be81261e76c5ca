// DevicePool: the device memory of batches, reused once events show that the program is done.
#pragma once

#include "loader/cuda/gpu_threads.h"
#include "loader/device_batch.h"

namespace shard::loading {

struct LentMemory {
  std::shared_ptr<DeviceBlock> block;
  std::byte* data = nullptr;
};

/// It frees nothing while it lives, because cudaFree() waits for the whole device. Thread-safe, but
/// only for threads that have entered the GPU.
class DevicePool {
 public:
  /// take() waits for the GPU only when this many released blocks are still in use. The program can
  /// therefore queue two steps more than the GPU has finished.
  static constexpr std::size_t max_busy_blocks = 3;

  explicit DevicePool(gpu::Gpu gpu);

  /// Allocates now, before the program's own allocator has taken all the memory.
  void reserve(std::size_t bytes, std::size_t blocks);
  /// A block that no stream uses any more. Only blocks of the same size are reused.
  /// Unless it `may_wait`, it allocates instead.
  LentMemory take(std::size_t bytes, bool may_wait = true);

 private:
  class PooledMemory;
  class LentBlock;
  struct State;

  std::shared_ptr<PooledMemory> take_released(std::size_t bytes, bool may_wait);

  gpu::Gpu gpu_;
  std::shared_ptr<State> state_;
};

}  // namespace shard::loading
