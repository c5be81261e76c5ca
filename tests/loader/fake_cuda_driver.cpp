// A fake libcuda.so.1 for a program that uses a GPU. Like the real driver, it may read a
// queued copy's source as late as the next synchronisation.
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <map>
#include <vector>

namespace {

struct QueuedCopy {
  void* to;
  const void* from;
  std::size_t bytes;
};

struct FakeDriver {
  bool is_active = false;
  int current_contexts = 0;
  std::vector<QueuedCopy> queue;
  std::map<std::uintptr_t, std::size_t> pinned;
};

FakeDriver& driver() {
  static FakeDriver& one = *new FakeDriver;  // batches may be freed as the process ends
  return one;
}

constexpr int no_context = 201;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): NVIDIA's names
extern "C" {

int cuDeviceGetCount(int* count) {
  *count = 2;
  return 0;
}

int cuDeviceGet(int* device, int number) {
  *device = number;
  return 0;
}

int cuDevicePrimaryCtxGetState(int device, unsigned* /*flags*/, int* is_active) {
  *is_active = device == 1 && driver().is_active ? 1 : 0;
  return 0;
}

/// The loader must make no context: one costs hundreds of megabytes on another rank's GPU.
int cuDevicePrimaryCtxRetain(void** /*context*/, int device) {
  if (device != 1 || !driver().is_active) std::abort();
  return 0;
}

int cuDevicePrimaryCtxRelease_v2(int /*device*/) { return 0; }
int cuCtxPushCurrent_v2(void* /*context*/) { return driver().current_contexts++; }
int cuCtxPopCurrent_v2(void** /*context*/) { return --driver().current_contexts; }

int cuMemHostRegister_v2(void* pages, std::size_t bytes, unsigned /*flags*/) {
  if (driver().current_contexts == 0) return no_context;
  driver().pinned.emplace(reinterpret_cast<std::uintptr_t>(pages), bytes);
  return 0;
}

int cuMemHostUnregister(void* pages) {
  return driver().pinned.erase(reinterpret_cast<std::uintptr_t>(pages)) == 1 ? 0 : 1;
}

int cuCtxSynchronize() {
  if (driver().current_contexts == 0) return no_context;
  for (const auto& [to, from, bytes] : driver().queue) std::memcpy(to, from, bytes);
  driver().queue.clear();
  return 0;
}

void begin_using_gpu() { driver().is_active = true; }
std::size_t pinned_ranges() { return driver().pinned.size(); }
std::size_t queued_copies() { return driver().queue.size(); }

/// From memory that is not pinned, CUDA reads the source before it returns.
void copy_without_blocking(void* to, const void* from, std::size_t bytes) {
  if (driver().pinned.contains(reinterpret_cast<std::uintptr_t>(from))) {
    driver().queue.push_back({to, from, bytes});
  } else {
    std::memcpy(to, from, bytes);
  }
}
}
// NOLINTEND(readability-identifier-naming)
