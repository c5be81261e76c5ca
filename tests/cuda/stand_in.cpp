#include "stand_in.h"

#include <cuda_runtime_api.h>

#include <algorithm>
#include <deque>
#include <map>
#include <mutex>

#include "formats/common/crc32c.h"

using shard::Bytes;

struct CUstream_st {
  struct Copy {
    std::byte* to;
    Bytes from;
    std::uint32_t crc_when_queued;
  };
  std::deque<Copy> pending;
  std::size_t done = 0;
};

struct CUevent_st {
  CUstream_st* stream = nullptr;
  std::size_t copies_before = 0;
};

namespace {

using Ranges = std::map<const void*, std::size_t>;

struct Runtime {
  shard::test::StandInSetup setup;
  shard::test::StandInReport report;
  Ranges pinned;
  Ranges allocated;
  std::set<CUstream_st*> streams;
  std::set<CUevent_st*> events;
};

/// Holds the runtime's lock for one call.
class Call {
 public:
  Runtime* operator->() const { return &runtime(); }

  [[nodiscard]] bool fails() const {
    return ++runtime().report.calls == runtime().setup.failing_call;
  }

  cudaError_t complain(const char* complaint) const {
    runtime().report.complaints.insert(complaint);
    return cudaErrorInvalidValue;
  }

  void run_copies(CUstream_st& stream, std::size_t until) const {
    for (; stream.done < until; ++stream.done, stream.pending.pop_front()) {
      const CUstream_st::Copy& copy = stream.pending.front();
      std::ranges::copy(copy.from, copy.to);
      runtime().report.arrived.push_back(shard::crc32c({copy.to, copy.from.size()}));
      if (runtime().report.arrived.back() != copy.crc_when_queued) {
        complain("overwritten before its copy");
      }
    }
  }

  static Runtime& runtime() {
    static Runtime instance;
    return instance;
  }

 private:
  static std::mutex& mutex() {
    static std::mutex instance;
    return instance;
  }

  std::scoped_lock<std::mutex> lock_{mutex()};
};

bool covers(const Ranges& ranges, const void* start, std::size_t bytes) {
  return std::ranges::any_of(ranges, [&](const auto& range) {
    const auto offset =
        reinterpret_cast<std::uintptr_t>(start) - reinterpret_cast<std::uintptr_t>(range.first);
    return offset < range.second && bytes <= range.second - offset;
  });
}

}  // namespace

void shard::test::reset_stand_in(const StandInSetup& setup) {
  const Call call;
  Call::runtime() = {.setup = setup};
}

shard::test::StandInReport shard::test::stand_in_report() {
  const Call call;
  call->report.live_resources =
      call->pinned.size() + call->allocated.size() + call->streams.size() + call->events.size();
  return call->report;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the names are NVIDIA's

const char* cudaGetErrorString(cudaError_t error) {
  return error == cudaErrorNoDevice ? "no device" : "injected failure";
}

cudaError_t cudaGetLastError() { return cudaSuccess; }

cudaError_t cudaDriverGetVersion(int* version) {
  *version = Call()->setup.driver_version;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  const Call call;
  if (call.fails()) return cudaErrorUnknown;
  *count = call->setup.devices;
  return *count == 0 ? cudaErrorNoDevice : cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int /*device*/) {
  if (Call().fails()) return cudaErrorUnknown;
  *properties = {.name = "Stand-in GPU"};
  return cudaSuccess;
}

cudaError_t cudaHostRegister(void* memory, std::size_t bytes, unsigned /*flags*/) {
  const Call call;
  if (call.fails()) return cudaErrorMemoryAllocation;
  if (covers(call->pinned, memory, 1)) return call.complain("pinned twice");
  call->pinned[memory] = bytes;
  return cudaSuccess;
}

cudaError_t cudaHostUnregister(void* memory) {
  const Call call;
  return call->pinned.erase(memory) == 1 ? cudaSuccess : call.complain("unpinned twice");
}

cudaError_t cudaMalloc(void** memory, std::size_t bytes) {
  const Call call;
  if (call.fails()) return cudaErrorMemoryAllocation;
  *memory = new std::byte[bytes];
  call->allocated[*memory] = bytes;
  return cudaSuccess;
}

cudaError_t cudaFree(void* memory) {
  const Call call;
  if (call->allocated.erase(memory) == 0) return call.complain("freed twice");
  delete[] static_cast<std::byte*>(memory);
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  const Call call;
  if (call.fails()) return cudaErrorUnknown;
  call->streams.insert(*stream = new CUstream_st);
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  Call().run_copies(*stream, stream->done + stream->pending.size());
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  const Call call;
  // The real call returns at once, and the copies go on from memory that is about to be freed.
  if (!stream->pending.empty()) call.complain("released before its copy");
  call->streams.erase(stream);
  delete stream;
  return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  const Call call;
  if (call.fails()) return cudaErrorUnknown;
  call->events.insert(*event = new CUevent_st);
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  const Call call;
  if (call.fails()) return cudaErrorUnknown;
  *event = {stream, stream->done + stream->pending.size()};
  return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  const Call call;
  if (call.fails()) return cudaErrorLaunchFailure;
  if (event->stream != nullptr) call.run_copies(*event->stream, event->copies_before);
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  Call()->events.erase(event);
  delete event;
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  const Call call;
  if (call.fails()) return cudaErrorUnknown;
  if (!covers(call->pinned, from, bytes)) return call.complain("copy from unpinned memory");
  if (!covers(call->allocated, to, bytes)) return call.complain("copy beyond device memory");
  if (kind != cudaMemcpyHostToDevice || !call->streams.contains(stream)) {
    return call.complain("copy that cannot overlap");
  }
  const Bytes source(static_cast<const std::byte*>(from), bytes);
  stream->pending.push_back({static_cast<std::byte*>(to), source, shard::crc32c(source)});
  return cudaSuccess;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
