// Calls the CUDA driver by name. Its functions and their statuses are part of a stable ABI.
#include "gpu/driver.h"

#include <dlfcn.h>

#include <algorithm>

namespace shard::gpu {
namespace {

constexpr int success = 0;
constexpr int not_found = 500;
constexpr int not_ready = 600;
constexpr int capture_unsupported = 900;
constexpr int capture_implicit = 906;

}  // namespace

template <class... Arguments>
int ProgramContexts::call(const char* name, Arguments... arguments) const {
  void* function = dlsym(library_.get(), name);
  if (function == nullptr) return not_found;
  return reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
}

ProgramContexts::ProgramContexts()
    : library_(dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD), dlclose) {
  if (!library_ || dlsym(library_.get(), "cuCtxRecordEvent") == nullptr) return;
  int count = 0;
  if (call("cuDeviceGetCount", &count) != success) return;  // CUDA has not been initialised
  for (int number = 0; number < count; ++number) add_if_active(number);
}

ProgramContexts::~ProgramContexts() {
  for (const ActiveContext& context : contexts_)
    call("cuDevicePrimaryCtxRelease_v2", context.device);
}

void ProgramContexts::add_if_active(int number) {
  int device = 0;
  unsigned flags = 0;
  int is_active = 0;
  void* handle = nullptr;
  if (!succeeded(call("cuDeviceGet", &device, number)) ||
      !succeeded(call("cuDevicePrimaryCtxGetState", device, &flags, &is_active)) ||
      is_active == 0 || !succeeded(call("cuDevicePrimaryCtxRetain", &handle, device))) {
    return;
  }
  ActiveContext& context = contexts_.emplace_back(ActiveContext{device, handle});
  succeeded(call("cuCtxGetId", handle, &context.id));
  // Asking the legacy stream reveals the capture of any blocking stream, and does not disturb it.
  const int status = call_in(context, [&] {
    constexpr std::uintptr_t legacy_stream = 1;
    int capture = 0;
    return call("cuStreamIsCapturing", legacy_stream, &capture);
  });
  if (status == capture_implicit) {
    is_capturing_ = true;
  } else {
    succeeded(status);
  }
}

bool ProgramContexts::succeeded(int status) {
  if (status != success && fault_ == DriverFault::none)
    fault_ = status == capture_unsupported ? DriverFault::broke_capture : DriverFault::other;
  return fault_ == DriverFault::none;
}

int ProgramContexts::call_in(const ActiveContext& context, const std::function<int()>& work) {
  if (fault_ != DriverFault::none || !succeeded(call("cuCtxPushCurrent_v2", context.handle)))
    return not_ready;
  // In any other mode, pinning or a query would invalidate a capture, even one on another GPU.
  int mode = 2;  // relaxed
  int status = call("cuThreadExchangeStreamCaptureMode", &mode);
  if (status == success) {
    status = work();
    call("cuThreadExchangeStreamCaptureMode", &mode);
  }
  void* popped = nullptr;
  call("cuCtxPopCurrent_v2", &popped);
  return status;
}

bool ProgramContexts::pin(std::span<std::byte> pages) {
  constexpr unsigned for_all_contexts = 1;
  return call_in(contexts_.at(0), [&] {
           return call("cuMemHostRegister_v2", static_cast<void*>(pages.data()), pages.size(),
                       for_all_contexts);
         }) == success;
}

void ProgramContexts::unpin(std::span<std::byte> pages) {
  // It fails only if resetting the device has unpinned the pages already.
  call_in(contexts_.at(0),
          [&] { return call("cuMemHostUnregister", static_cast<void*>(pages.data())); });
}

WorkMarker ProgramContexts::mark() {
  constexpr unsigned without_timing = 2;
  WorkMarker marker;
  for (const ActiveContext& context : contexts_) {
    succeeded(call_in(context, [&] {
      void* event = nullptr;
      if (const int status = call("cuEventCreate", &event, without_timing); status != success)
        return status;
      marker.push_back({context.id, event});
      return call("cuCtxRecordEvent", context.handle, event);
    }));
  }
  return marker;
}

bool ProgramContexts::has_passed(WorkMarker& marker) {
  std::erase_if(marker, [&](const ContextEvent& recorded) {
    const auto context = std::ranges::find(contexts_, recorded.context_id, &ActiveContext::id);
    if (context == contexts_.end()) return true;  // a reset has ended the work, and the event
    const int status = call_in(*context, [&] {
      const int queried = call("cuEventQuery", recorded.event);
      return queried == success ? call("cuEventDestroy_v2", recorded.event) : queried;
    });
    return status != not_ready && succeeded(status);
  });
  return marker.empty() && fault_ == DriverFault::none;
}

}  // namespace shard::gpu
