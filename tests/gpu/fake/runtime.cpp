// A fake CUDA runtime, whose streams run their work on the CPU when the program waits.
#include <algorithm>

#include "fake_state.h"
#include "formats/common/crc32c.h"
#include "gpu/kernel.h"
#include "support/kernel_on_cpu.h"

using namespace shard::test;

struct CUevent_st {
  int device = current_device();
  std::shared_ptr<FakeQueue> queue;
  std::size_t work_before = 0;
};

namespace {

cudaError_t refuse(const char* complaint) {
  world().complain(complaint);
  return cudaErrorInvalidValue;
}

bool is_current(cudaStream_t stream) {
  return stream != nullptr && stream->queue->device == current_device();
}

}  // namespace

cudaError_t shard::gpu::launch_checksums(const ChecksumLaunch& launch, cudaStream_t stream) {
  const FakeCall call(__func__);
  if (call.fails()) return cudaErrorLaunchFailure;
  if (!is_current(stream)) return refuse("launch on another device's stream");
  if (launch.count == 0) return refuse("launch of no blocks");
  stream->queue->pending.emplace_back([launch, device = current_device()] {
    const auto is_ours = [&](const void* start, std::size_t bytes) {
      return world().allocated.covers(start, bytes, device);
    };
    const std::span ranges(launch.ranges, launch.count);
    if (!is_ours(launch.tables, sizeof *launch.tables) ||
        !is_ours(ranges.data(), ranges.size_bytes()) ||
        !is_ours(launch.checksums, ranges.size() * sizeof *launch.checksums) ||
        !std::ranges::all_of(ranges, [&](ChecksumRange range) {
          return range.size <= ChecksumRange::max_bytes &&
                 is_ours(launch.slot + range.offset, range.size);
        })) {
      world().complain("kernel beyond device memory");
      return;
    }
    std::ranges::copy(run_kernel_on_cpu(*launch.tables, launch.slot, ranges), launch.checksums);
    for (const ChecksumRange range : ranges) world().report.checksummed_bytes[device] += range.size;
  });
  return cudaSuccess;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the names are NVIDIA's

const char* cudaGetErrorString(cudaError_t error) {
  return error == cudaErrorNoDevice ? "no device" : "injected failure";
}

cudaError_t cudaGetLastError() { return cudaSuccess; }

cudaError_t cudaDriverGetVersion(int* version) {
  *version = FakeCall(__func__)->setup.driver_version;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  const FakeCall call(__func__);
  if (call.fails()) return cudaErrorUnknown;
  *count = call->setup.devices;
  return *count == 0 ? cudaErrorNoDevice : cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int /*device*/) {
  if (FakeCall(__func__).fails()) return cudaErrorUnknown;
  *properties = {.name = "Stand-in GPU"};
  return cudaSuccess;
}

/// The first GPU is on a NUMA node that every machine has, the second on none, the rest on absent
/// ones.
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr /*attribute*/, int device) {
  if (FakeCall(__func__).fails()) return cudaErrorInvalidValue;
  *value = device == 1 ? -1 : 1000 * device;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  const FakeCall call(__func__);
  if (call.fails()) return cudaErrorUnknown;
  if (device >= call->setup.devices) return refuse("no such device");
  current_device() = device;
  return cudaSuccess;
}

cudaError_t cudaHostRegister(void* memory, std::size_t bytes, unsigned /*flags*/) {
  const FakeCall call(__func__);
  if (call.fails()) return cudaErrorMemoryAllocation;
  if (call->pinned.covers(memory, 1, host)) return refuse("pinned twice");
  call->pinned.add(memory, bytes, host);
  return cudaSuccess;
}

cudaError_t cudaHostUnregister(void* memory) {
  const FakeCall call(__func__);
  return call->pinned.remove(memory) ? cudaSuccess : refuse("unpinned twice");
}

cudaError_t cudaMalloc(void** memory, std::size_t bytes) {
  const FakeCall call(__func__);
  if (call.fails()) return cudaErrorMemoryAllocation;
  *memory = std::memset(new std::byte[bytes], 0xEE, bytes);
  call->allocated.add(*memory, bytes, current_device());
  return cudaSuccess;
}

cudaError_t cudaFree(void* memory) {
  const FakeCall call(__func__);
  if (!call->allocated.remove(memory)) return refuse("freed twice");
  delete[] static_cast<std::byte*>(memory);
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  const FakeCall call(__func__);
  if (call.fails()) return cudaErrorUnknown;
  *stream = call.adopt(new CUstream_st{std::make_shared<FakeQueue>(FakeQueue{current_device()})});
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  const FakeCall call(__func__);
  if (!call.is_ignored()) stream->queue->run_until(stream->queue->queued());
  return call.fails() ? cudaErrorLaunchFailure : cudaSuccess;  // a failed stream has ended too
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  const FakeCall call(__func__);
  if (call.fails()) return cudaErrorUnknown;
  if (event->queue == nullptr) return refuse("wait for an event that was never recorded");
  if (call.is_ignored()) return cudaSuccess;
  stream->queue->pending.emplace_back([at = *event] { at.queue->run_until(at.work_before); });
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  const FakeCall call(__func__);
  // The real call returns at once, and the work goes on in memory that is about to be freed.
  if (!stream->queue->pending.empty()) call->complain("released before its work");
  stream->queue->pending.clear();
  call.release(stream);
  return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  const FakeCall call(__func__);
  if (call.fails()) return cudaErrorUnknown;
  *event = call.adopt(new CUevent_st);
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  const FakeCall call(__func__);
  if (call.fails()) return cudaErrorUnknown;
  if (event->device != stream->queue->device) return refuse("event of another device");
  *event = {event->device, stream->queue, stream->queue->queued()};
  return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  const FakeCall call(__func__);
  if (call.fails()) return cudaErrorLaunchFailure;
  if (event->queue == nullptr) return refuse("wait for an event that was never recorded");
  if (!call.is_ignored()) event->queue->run_until(event->work_before);
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  FakeCall(__func__).release(event);
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* memory, int value, std::size_t bytes, cudaStream_t stream) {
  const FakeCall call(__func__);
  if (call.fails()) return cudaErrorUnknown;
  if (!is_current(stream) || !call->allocated.covers(memory, bytes, current_device())) {
    return refuse("fill beyond device memory");
  }
  stream->queue->pending.emplace_back([=] { std::memset(memory, value, bytes); });
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  const FakeCall call(__func__);
  if (call.fails()) return cudaErrorUnknown;
  const bool inward = kind == cudaMemcpyHostToDevice;
  if (!is_current(stream)) return refuse("copy on another device's stream, or the default one");
  if (!call->pinned.covers(inward ? from : to, bytes, host))
    return refuse("copy of unpinned memory");
  if (!call->allocated.covers(inward ? to : from, bytes, current_device())) {
    return refuse("copy beyond device memory");
  }
  const shard::Bytes source(static_cast<const std::byte*>(from), bytes);
  const std::span target(static_cast<std::byte*>(to), bytes);
  stream->queue->pending.emplace_back([=, when_queued = shard::crc32c(source)] {
    std::ranges::copy(source, target.begin());
    if (!inward) return;
    if (shard::crc32c(target) != when_queued) world().complain("overwritten before its copy");
    world().arrive(target);
  });
  return cudaSuccess;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
