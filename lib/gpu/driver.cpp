// Pins memory for the calling program, through the CUDA driver that it has already loaded.
#include <dlfcn.h>

#include <functional>
#include <memory>

#include "gpu/gpu.h"

namespace shard::gpu {
namespace {

/// The driver's functions are part of a stable ABI, in which a status of 0 is success.
class LoadedDriver {
 public:
  template <class... Arguments>
  bool call(const char* name, Arguments... arguments) const {
    void* function = library_ ? dlsym(library_.get(), name) : nullptr;
    return function != nullptr &&
           reinterpret_cast<int (*)(Arguments...)>(function)(arguments...) == 0;
  }

  /// Calls `work` in each primary context that is in use, while it returns true. Returns whether it
  /// always did.
  bool in_each_context(const std::function<bool()>& work) const {
    int count = 0;
    if (!call("cuDeviceGetCount", &count)) return false;
    for (int number = 0; number < count; ++number) {
      int device = 0;
      unsigned flags = 0;
      int is_active = 0;
      if (!call("cuDeviceGet", &device, number) ||
          !call("cuDevicePrimaryCtxGetState", device, &flags, &is_active) ||
          (is_active != 0 && !in_context(device, work))) {
        return false;
      }
    }
    return true;
  }

  /// Returns whether `work` succeeded in some context, and stops there.
  bool in_any_context(const std::function<bool()>& work) const {
    bool is_done = false;
    in_each_context([&] { return !(is_done = work()); });
    return is_done;
  }

 private:
  bool in_context(int device, const std::function<bool()>& work) const {
    void* context = nullptr;
    if (!call("cuDevicePrimaryCtxRetain", &context, device)) return false;
    const bool is_current = call("cuCtxPushCurrent_v2", context);
    const bool is_done = is_current && work();
    if (is_current) call("cuCtxPopCurrent_v2", &context);
    call("cuDevicePrimaryCtxRelease_v2", device);
    return is_done;
  }

  std::unique_ptr<void, int (*)(void*)> library_{dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD),
                                                 dlclose};
};

}  // namespace

bool pin_for_program(std::span<std::byte> pages) {
  constexpr unsigned for_all_contexts = 1;
  const LoadedDriver driver;
  return driver.in_any_context([&] {
    return driver.call("cuMemHostRegister_v2", static_cast<void*>(pages.data()), pages.size(),
                       for_all_contexts);
  });
}

bool wait_for_program() {
  const LoadedDriver driver;
  return driver.in_each_context([&] { return driver.call("cuCtxSynchronize"); });
}

void unpin_for_program(std::span<std::byte> pages) {
  const LoadedDriver driver;
  driver.in_any_context(
      [&] { return driver.call("cuMemHostUnregister", static_cast<void*>(pages.data())); });
}

}  // namespace shard::gpu
