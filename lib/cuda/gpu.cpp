#include "cuda/gpu.h"

#include <cuda_runtime_api.h>
#include <fmt/core.h>

#include <vector>

#include "core/owned.h"

namespace shard {
namespace {

void require(cudaError_t status, std::string_view action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // or the next call would be blamed for it
  throw Error(ErrorKind::io, {},
              fmt::format("CUDA could not {}: {}; pass --device host to measure without the GPU",
                          action, cudaGetErrorString(status)));
}

cudaError_t drain_and_destroy(cudaStream_t stream) {
  cudaStreamSynchronize(stream);
  return cudaStreamDestroy(stream);
}

class CudaUploader final : public Uploader {
 public:
  explicit CudaUploader(const BlockRing& ring) : block_bytes_(ring.block_bytes()) {
    // Our own pages are pinned, because direct I/O into cudaHostAlloc's is not promised to work.
    const std::span memory = ring.memory();
    require(cudaHostRegister(memory.data(), memory.size(), cudaHostRegisterPortable),
            "pin the ring");
    pinned_.reset(memory.data());

    void* device_memory = nullptr;
    require(cudaMalloc(&device_memory, memory.size()), "allocate device memory");
    device_memory_.reset(device_memory);

    for (std::size_t slot = 0; slot < ring.slots(); ++slot) {
      cudaEvent_t event = nullptr;
      require(cudaEventCreateWithFlags(&event, cudaEventDisableTiming | cudaEventBlockingSync),
              "create an event");
      copied_.emplace_back(event);
    }

    cudaStream_t stream = nullptr;
    require(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a stream");
    stream_.reset(stream);
  }

  void upload(const BlockReader::Block& block) override {
    void* target = static_cast<std::byte*>(device_memory_.get()) + (block.slot * block_bytes_);
    require(cudaMemcpyAsync(target, block.bytes.data(), block.bytes.size(), cudaMemcpyHostToDevice,
                            stream_.get()),
            "start a copy");
    require(cudaEventRecord(copied_[block.slot].get(), stream_.get()), "record an event");
  }

  /// An event that was never recorded counts as complete, which is right for an unused slot.
  void wait(std::size_t slot) override {
    require(cudaEventSynchronize(copied_[slot].get()), "complete a copy");
  }

 private:
  std::size_t block_bytes_;
  Owned<void, cudaHostUnregister> pinned_;
  Owned<void, cudaFree> device_memory_;
  std::vector<Owned<CUevent_st, cudaEventDestroy>> copied_;
  Owned<CUstream_st, drain_and_destroy> stream_;  // last, so it drains before the rest is freed
};

}  // namespace

GpuStatus find_gpu() {
  // Without a driver every other call claims that the driver is too old.
  int driver = 0;
  if (cudaDriverGetVersion(&driver) == cudaSuccess && driver == 0) {
    return {.description = "no NVIDIA driver is loaded"};
  }
  int devices = 0;
  cudaDeviceProp properties{};
  cudaError_t status = cudaGetDeviceCount(&devices);
  if (status == cudaSuccess) {
    status = devices > 0 ? cudaGetDeviceProperties(&properties, 0) : cudaErrorNoDevice;
  }
  if (status != cudaSuccess) {
    cudaGetLastError();
    return {.description = fmt::format("CUDA reports: {}", cudaGetErrorString(status))};
  }
  return {.usable = true, .description = static_cast<const char*>(properties.name)};
}

std::unique_ptr<Uploader> make_uploader(const BlockRing& ring) {
  return std::make_unique<CudaUploader>(ring);
}

}  // namespace shard
