// Finds the GPUs, and allocates device memory, streams and events through the CUDA runtime.
#include "gpu/runtime.h"

#include <nvtx3/nvToolsExt.h>

#include <mutex>

#include "base/message.h"
#include "base/threads/cpus.h"
#include "gpu/library.h"

namespace shard::gpu {
namespace {

std::string version_text(int version) {
  return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

std::optional<unsigned> numa_node_of([[maybe_unused]] int device) {
  int node = -1;
#if CUDART_VERSION >= 12020
  // Older drivers do not know the attribute, which only costs the NUMA placement.
  if (cudaDeviceGetAttribute(&node, cudaDevAttrHostNumaId, device) != cudaSuccess) {
    cudaGetLastError();
    return std::nullopt;
  }
#endif
  return node < 0 ? std::nullopt : std::optional(static_cast<unsigned>(node));
}

}  // namespace

std::string why_no_driver() {
  int version = 0;
  try {
    // The runtime's own function would start the driver.
    const Library driver("libcuda.so.1", "cuDriverGetVersion");
    reinterpret_cast<int (*)(int*)>(driver.require("cuDriverGetVersion"))(&version);
  } catch (const Error&) {
    version = 0;
  }
  if (version == 0) return "no NVIDIA driver is loaded";
  if (version / 1000 >= CUDART_VERSION / 1000) return {};
  return fmt::format(
      "the NVIDIA driver is for CUDA {}, and this build needs one for CUDA {} or later",
      version_text(version), CUDART_VERSION / 1000);
}

GpuList find_gpus() {
  // Without a driver every other call claims that the driver is too old.
  int driver = 0;
  if (cudaDriverGetVersion(&driver) == cudaSuccess && driver == 0) {
    return {.why_none = "no NVIDIA driver is loaded"};
  }
  GpuList list{.versions = fmt::format("CUDA {}, driver for CUDA {}", version_text(CUDART_VERSION),
                                       version_text(driver))};
  int count = 0;
  cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaSuccess && count == 0) status = cudaErrorNoDevice;
  for (int number = 0; status == cudaSuccess && number < count; ++number) {
    cudaDeviceProp properties{};
    status = cudaGetDeviceProperties(&properties, number);
    list.gpus.push_back({number, static_cast<const char*>(properties.name),
                         properties.totalGlobalMem, numa_node_of(number)});
  }
  if (status == cudaSuccess) return list;
  cudaGetLastError();
  return {.why_none = fmt::format("CUDA reports: {}", cudaGetErrorString(status))};
}

void require(cudaError_t status, std::string_view action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // or the next call would be blamed for it
  const char* const advice = status == cudaErrorMemoryAllocation
                                 ? "Free some memory, or use smaller batches"
                                 : "Look for a failing kernel in this process, and run nvidia-smi";
  throw make_error(
      ErrorKind::io, {},
      message("CUDA could not {}: {}. {}. Pass <device host> to measure without the GPU", action,
              cudaGetErrorString(status), advice));
}

void select(const Gpu& gpu) { require(cudaSetDevice(gpu.number), "select a device"); }

cudaError_t drain_and_destroy(cudaStream_t stream) {
  cudaStreamSynchronize(stream);
  return cudaStreamDestroy(stream);
}

DeviceMemory allocate(std::size_t bytes) {
  void* memory = nullptr;
  require(cudaMalloc(&memory, bytes), "allocate device memory");
  return DeviceMemory(memory);
}

CudaEvent make_event() {
  cudaEvent_t event = nullptr;
  // A thread that spun while it waited would take a core from decoding.
  require(cudaEventCreateWithFlags(&event, cudaEventDisableTiming | cudaEventBlockingSync),
          "create an event");
  return CudaEvent(event);
}

CudaStream make_stream() {
  cudaStream_t stream = nullptr;
  // CUDA limits the priority to the highest that the device has.
  require(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, -100), "create a stream");
  return CudaStream(stream);
}

void queue_copy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                cudaStream_t stream) {
  require(cudaMemcpyAsync(to, from, bytes, kind, stream), "start a copy");
}

void BlockingStream::run(const std::function<void(cudaStream_t)>& queue_work) try {
  queue_work(stream_.get());
  // cudaStreamSynchronize() would spin.
  require(cudaEventRecord(done_.get(), stream_.get()), "record an event");
  require(cudaEventSynchronize(done_.get()), "complete a batch");
} catch (...) {
  cudaStreamSynchronize(stream_.get());
  throw;
}

Pinning pin(const Gpu& gpu, std::span<std::byte> pages) {
  if (pages.empty()) return nullptr;
  if (gpu.numa_node) place_on_node(pages, *gpu.numa_node);
  require(cudaHostRegister(pages.data(), pages.size(),
                           cudaHostRegisterPortable | cudaHostRegisterMapped),
          "pin memory");
  return Pinning(pages.data());
}

Trace::Trace(const char* name) {
  // NVTX's own lazy start fills its table while other threads read it.
  static std::once_flag started;
  std::call_once(started, [] { nvtxInitialize(nullptr); });
  nvtxRangePushA(name);
}

Trace::~Trace() { nvtxRangePop(); }

}  // namespace shard::gpu
