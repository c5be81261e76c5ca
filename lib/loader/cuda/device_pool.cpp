// Tracks the streams that use each block, and records an event on them after its release.
#include "loader/cuda/device_pool.h"

#include <algorithm>
#include <list>
#include <mutex>

namespace shard::loading {
namespace {

/// An event that is recorded in a capture marks a place in the graph, and cannot be waited for.
bool is_capturing(cudaStream_t stream) {
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  const cudaError_t status = cudaStreamIsCapturing(stream, &capture);
  if (status == cudaErrorStreamCaptureImplicit) {
    cudaGetLastError();
    return true;
  }
  gpu::require(status, "query a stream that was given a batch");
  return capture != cudaStreamCaptureStatusNone;
}

}  // namespace

/// Destruction leaves the wait to cudaFree(), since the program may have destroyed its streams.
class DevicePool::PooledMemory {
 public:
  explicit PooledMemory(std::size_t bytes) : bytes_(bytes), memory_(gpu::allocate(bytes)) {}

  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  [[nodiscard]] std::byte* data() const { return static_cast<std::byte*>(memory_.get()); }

  void add_stream(cudaStream_t stream) {
    if (std::ranges::count(streams_, stream) == 0) streams_.push_back(stream);
  }

  /// Returns false if it must be called again, because a stream is being captured.
  bool record_last_use() {
    for (; recorded_ < streams_.size(); ++recorded_) {
      cudaStream_t stream = streams_[recorded_];
      if (is_capturing(stream)) return false;
      if (events_.size() == recorded_) events_.push_back(gpu::make_event());
      gpu::require(cudaEventRecord(events_[recorded_].get(), stream), "record an event");
      if (is_capturing(stream)) return false;  // another thread has begun meanwhile
    }
    return true;
  }

  [[nodiscard]] bool is_unused() const {
    return std::ranges::all_of(std::span(events_).first(recorded_),
                               [](const gpu::CudaEvent& event) {
                                 const cudaError_t status = cudaEventQuery(event.get());
                                 if (status != cudaErrorNotReady)
                                   gpu::require(status, "tell whether a batch is still in use");
                                 return status == cudaSuccess;
                               });
  }

  void wait_for_last_use() {
    for (const gpu::CudaEvent& event : std::span(events_).first(recorded_))
      gpu::require(cudaEventSynchronize(event.get()), "wait for the last use of a batch");
    streams_.clear();
    recorded_ = 0;
  }

 private:
  std::size_t bytes_;
  gpu::DeviceMemory memory_;
  std::vector<cudaStream_t> streams_;
  std::vector<gpu::CudaEvent> events_;
  std::size_t recorded_ = 0;  ///< How many of the streams have their event.
};

struct DevicePool::State {
  std::mutex mutex;
  std::list<std::shared_ptr<PooledMemory>> released;  ///< The oldest first.
};

class DevicePool::LentBlock final : public DeviceBlock {
 public:
  LentBlock(std::shared_ptr<PooledMemory> memory, int device, std::weak_ptr<State> pool)
      : memory_{std::move(memory)}, device_(device), pool_(std::move(pool)) {}
  LentBlock(const LentBlock&) = delete;
  LentBlock& operator=(const LentBlock&) = delete;
  /// It makes no CUDA call, since it may run inside a capture.
  ~LentBlock() override {
    const std::shared_ptr<State> pool = is_forked() ? nullptr : pool_.lock();
    if (!pool) return;
    const std::scoped_lock lock(pool->mutex);
    pool->released.splice(pool->released.end(), memory_);
  }

  [[nodiscard]] int device() const override { return device_; }

  void add_stream(std::uintptr_t stream) override {
    require_not_forked();
    const std::scoped_lock lock(mutex_);
    // The legacy stream also waits for each thread's own default stream, which ours cannot name.
    memory_.front()->add_stream(cudaStreamLegacy);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): DLPack passes streams as numbers
    const auto handle = reinterpret_cast<cudaStream_t>(stream);
    if (handle != nullptr && handle != cudaStreamPerThread) memory_.front()->add_stream(handle);
  }

 private:
  std::list<std::shared_ptr<PooledMemory>> memory_;  ///< One, which is returned without allocating.
  int device_;
  std::weak_ptr<State> pool_;
  std::mutex mutex_;
};

DevicePool::DevicePool(gpu::Gpu gpu) : gpu_(std::move(gpu)), state_(std::make_shared<State>()) {}

void DevicePool::reserve(std::size_t bytes, std::size_t blocks) {
  const std::scoped_lock lock(state_->mutex);
  for (; blocks > 0; --blocks) state_->released.push_back(make_on_gpu<PooledMemory>(gpu_, bytes));
}

LentMemory DevicePool::take(std::size_t bytes, bool may_wait) {
  std::shared_ptr<PooledMemory> memory = take_released(bytes, may_wait);
  if (!memory) memory = make_on_gpu<PooledMemory>(gpu_, bytes);
  memory->wait_for_last_use();
  return {std::make_shared<LentBlock>(memory, gpu_.number, state_), memory->data()};
}

std::shared_ptr<DevicePool::PooledMemory> DevicePool::take_released(std::size_t bytes,
                                                                    bool may_wait) {
  const std::scoped_lock lock(state_->mutex);
  std::list<std::shared_ptr<PooledMemory>>& released = state_->released;
  std::vector<decltype(released.begin())> fitting;
  // All are recorded now, since a later event would also cover later steps.
  for (auto memory = released.begin(); memory != released.end(); ++memory) {
    if ((*memory)->record_last_use() && (*memory)->bytes() == bytes) fitting.push_back(memory);
  }
  auto chosen = std::ranges::find_if(fitting, [](auto memory) { return (*memory)->is_unused(); });
  if (chosen == fitting.end() && may_wait && fitting.size() >= max_busy_blocks)
    chosen = fitting.begin();
  if (chosen == fitting.end()) return nullptr;
  std::shared_ptr<PooledMemory> memory = std::move(**chosen);
  released.erase(*chosen);
  return memory;
}

}  // namespace shard::loading
