// The fake CUDA runtime's devices and memory. Device memory is host memory that it keeps track of.
#include <cuda.h>

#include <algorithm>
#include <cstring>

#include "fake_state.h"
#include "formats/common/crc32c.h"

using namespace shard::test;

namespace {

constexpr std::align_val_t device_alignment{256};
/// Filling all of a large block would take most of a test's time.
constexpr std::size_t max_poisoned_bytes = 1 << 20;

/// The driver reads pageable memory before the call returns, and waits before it writes any.
void copy_pageable(FakeCall& call, FakeQueue& queue, std::span<std::byte> target,
                   shard::Bytes source, bool is_inward) {
  call->report.pageable_bytes += source.size();
  if (!is_inward) {
    call.wait_for(queue.end());
    std::ranges::copy(source, target.begin());
    return;
  }
  queue.push([=, staged = std::vector(source.begin(), source.end())] {
    std::ranges::copy(staged, target.begin());
    world().arrive(target);
  });
}

cudaError_t copy_in_order(FakeCall& call, void* to, const void* from, std::size_t bytes,
                          cudaMemcpyKind kind, cudaStream_t stream) {
  if (call.fails()) return cudaErrorUnknown;
  FakeQueue* const queue = call.usable_queue(stream);
  if (queue == nullptr) return cudaErrorInvalidResourceHandle;
  const bool is_inward = kind == cudaMemcpyHostToDevice;
  const bool is_outward = kind == cudaMemcpyDeviceToHost;
  if ((!is_inward && !call->allocated.covers(from, bytes, queue->device)) ||
      (!is_outward && !call->allocated.covers(to, bytes, queue->device))) {
    return refuse("copy beyond device memory");
  }
  const shard::Bytes source(static_cast<const std::byte*>(from), bytes);
  const std::span target(static_cast<std::byte*>(to), bytes);
  const void* const on_host = is_inward ? from : to;
  if ((is_inward || is_outward) && !call->pinned.covers(on_host, bytes, host)) {
    if (call->pinned.covers(on_host, 1, host)) return refuse("copy beyond pinned memory");
    copy_pageable(call, *queue, target, source, is_inward);
    return cudaSuccess;
  }
  queue->push([=, when_queued = is_inward ? shard::crc32c(source) : 0] {
    std::ranges::copy(source, target.begin());
    if (!is_inward) return;
    if (shard::crc32c(target) != when_queued) world().complain("overwritten before its copy");
    world().arrive(target);
  });
  return cudaSuccess;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the names are NVIDIA's

/// The one function of the driver that the product looks for before it starts CUDA.
CUresult cuDriverGetVersion(int* version) {
  return static_cast<CUresult>(cudaDriverGetVersion(version));
}

const char* cudaGetErrorString(cudaError_t error) {
  if (error == cudaErrorMemoryAllocation) return "out of memory";
  return error == cudaErrorNoDevice ? "no device" : "injected failure";
}

cudaError_t cudaGetLastError() { return cudaSuccess; }

cudaError_t cudaDriverGetVersion(int* version) {
  *version = FakeCall()->setup.driver_version;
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

cudaError_t cudaGetDevice(int* device) {
  const FakeCall call(__func__);
  if (call.fails()) return cudaErrorUnknown;
  if (call->setup.devices == 0) return cudaErrorNoDevice;
  *device = current_device();
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  const FakeCall call(__func__);
  if (call.fails()) return cudaErrorUnknown;
  if (device >= call->setup.devices) return refuse("no such device");
  current_device() = device;
  call->report.contexts.insert(device);
  return cudaSuccess;
}

cudaError_t cudaDeviceSynchronize() {
  FakeCall call(__func__);
  call->complain("cudaDeviceSynchronize waits for the whole device");
  for (const auto& [handle, queue] : call->queues) {
    if (queue->capture) queue->capture->is_broken = true;  // whatever the modes
  }
  call.wait_for_device();
  return cudaSuccess;
}

cudaError_t cudaHostRegister(void* memory, std::size_t bytes, unsigned /*flags*/) {
  const FakeCall call(__func__);
  if (call.breaks_capture()) return cudaErrorStreamCaptureUnsupported;
  if (call.fails()) return cudaErrorMemoryAllocation;
  if (call->pinned.covers(memory, 1, host)) return refuse("pinned twice");
  call->pinned.add(memory, bytes, host);
  return cudaSuccess;
}

cudaError_t cudaHostGetDevicePointer(void** on_device, void* memory, unsigned /*flags*/) {
  const FakeCall call(__func__);
  if (call.fails()) return cudaErrorUnknown;
  if (!call->pinned.covers(memory, 1, host)) return refuse("device address of unpinned memory");
  *on_device = memory;
  return cudaSuccess;
}

cudaError_t cudaHostUnregister(void* memory) {
  FakeCall call(__func__);
  if (call.breaks_capture()) return cudaErrorStreamCaptureUnsupported;
  call.wait_for_device();
  return call->pinned.remove(memory) ? cudaSuccess : refuse("unpinned twice");
}

cudaError_t cudaMalloc(void** memory, std::size_t bytes) {
  const FakeCall call(__func__);
  if (call.breaks_capture()) return cudaErrorStreamCaptureUnsupported;
  if (call.fails() || call->allocated.bytes() + bytes > call->setup.memory_bytes)
    return cudaErrorMemoryAllocation;
  *memory = operator new(bytes, device_alignment);
  std::memset(*memory, 0xEE, std::min(bytes, max_poisoned_bytes));
  call->allocated.add(*memory, bytes, current_device());
  return cudaSuccess;
}

cudaError_t cudaFree(void* memory) {
  FakeCall call(__func__);
  if (call.breaks_capture()) return cudaErrorStreamCaptureUnsupported;
  call.wait_for_device();
  if (!call->allocated.remove(memory)) return refuse("freed twice");
  operator delete(memory, device_alignment);
  return cudaSuccess;
}

cudaError_t cudaMallocHost(void** memory, std::size_t bytes) {
  const FakeCall call(__func__);
  if (call.breaks_capture()) return cudaErrorStreamCaptureUnsupported;
  if (call.fails()) return cudaErrorMemoryAllocation;
  *memory = operator new(bytes);
  call->pinned.add(*memory, bytes, host);
  return cudaSuccess;
}

cudaError_t cudaFreeHost(void* memory) {
  FakeCall call(__func__);
  if (call.breaks_capture()) return cudaErrorStreamCaptureUnsupported;
  if (!call->pinned.remove(memory)) return refuse("freed twice");
  call.wait_for_device();
  operator delete(memory);
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* memory, int value, std::size_t bytes, cudaStream_t stream) {
  const FakeCall call(__func__);
  if (call.fails()) return cudaErrorUnknown;
  FakeQueue* const queue = call.usable_queue(stream);
  if (queue == nullptr) return cudaErrorInvalidResourceHandle;
  if (!call->allocated.covers(memory, bytes, queue->device))
    return refuse("fill beyond device memory");
  queue->push([=] { std::memset(memory, value, bytes); });
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  FakeCall call(__func__);
  return copy_in_order(call, to, from, bytes, kind, stream);
}

cudaError_t cudaMemcpy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) {
  FakeCall call(__func__);
  if (call.breaks_capture()) return cudaErrorStreamCaptureUnsupported;
  const cudaError_t status = copy_in_order(call, to, from, bytes, kind, cudaStreamLegacy);
  call.wait_for(call->queue_of(cudaStreamLegacy)->end());
  return status;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
