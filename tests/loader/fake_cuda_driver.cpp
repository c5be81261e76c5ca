// A fake libcuda.so.1 for a program that uses a GPU. It reads a queued copy's source as late as it
// can, and aborts at a wait for the whole device, at a call after a fork, and at any misuse.
#include "fake_cuda_driver.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>
#include <string>
#include <utility>

namespace {

constexpr int failure = 719;
constexpr int not_initialised = 3;
constexpr int not_ready = 600;
constexpr int not_registered = 713;
constexpr int capture_unsupported = 900;
constexpr int capture_implicit = 906;
constexpr int relaxed = 2;

struct FakeContext {
  unsigned long long id = 0;  ///< 0 if it is not active.
  int retained = 0;
};

struct QueuedCopy {
  void* to;
  const void* from;
  std::size_t bytes;
  std::uint64_t number;
  const FakeContext* context;
};

struct ContextRecord {
  const FakeContext* context;
  std::uint64_t copies_before = 0;
  bool is_fresh = false;  ///< Even an idle GPU takes a moment to pass an event.
};

struct PinnedRange {
  std::size_t bytes;
  char* physical;  ///< A second mapping, since a GPU keeps the pages that were there when pinned.
};

struct FakeDriver {
  pid_t process = 0;
  std::array<FakeContext, 3> contexts;
  std::size_t active = 0;  ///< GPU 0 is never used, like another rank's.
  std::uint64_t serial = 0;
  std::deque<QueuedCopy> queue;
  std::map<std::uintptr_t, ContextRecord> events;
  std::map<const char*, PinnedRange> pinned;
  std::size_t times_pinned = 0;
  std::size_t calls = 0;
  bool is_capturing = false;
  bool is_capture_blocking = false;
  bool is_capture_valid = false;
  std::string failing;
};

struct DriverThread {
  const FakeContext* current = nullptr;
  int capture_mode = 0;
};

FakeDriver& driver() {
  static FakeDriver& one = *new FakeDriver;  // batches may be freed as the process ends
  return one;
}

DriverThread& this_thread() {
  thread_local DriverThread thread;
  return thread;
}

void complain_if(bool is_wrong, const char* complaint) {
  if (!is_wrong) return;
  std::fprintf(stderr, "fake CUDA driver: %s\n", complaint);
  std::abort();
}

/// Every function of the driver starts here.
int enter(const char* name) {
  ++driver().calls;
  if (driver().process == 0) return not_initialised;
  complain_if(driver().process != getpid(), "a call in a forked child");
  return driver().failing == name ? failure : 0;
}

int invalidate_capture() {
  driver().is_capture_valid = false;
  return capture_unsupported;
}

/// For the functions that need a context, and that a capture allows only in relaxed mode.
int enter_unsafe(const char* name) {
  if (const int status = enter(name)) return status;
  complain_if(this_thread().current == nullptr, "no context is current");
  return driver().is_capturing && this_thread().capture_mode != relaxed ? invalidate_capture() : 0;
}

ContextRecord& record_of(std::uintptr_t event) {
  complain_if(!driver().events.contains(event), "an event that does not exist");
  return driver().events.at(event);
}

/// Where the GPU reads this address. Null if it is pageable.
const char* physical(const void* address) {
  const auto* byte = static_cast<const char*>(address);
  const auto after = driver().pinned.upper_bound(byte);
  if (after == driver().pinned.begin()) return nullptr;
  const auto& [start, range] = *std::prev(after);
  return byte < start + range.bytes ? range.physical + (byte - start) : nullptr;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): NVIDIA's names
extern "C" {

int cuDeviceGetCount(int* count) {
  *count = static_cast<int>(driver().contexts.size());
  return enter(__func__);
}

int cuDeviceGet(int* device, int number) {
  *device = number;
  return enter(__func__);
}

int cuDevicePrimaryCtxGetState(unsigned device, unsigned* /*flags*/, int* is_active) {
  *is_active = driver().contexts.at(device).id != 0 ? 1 : 0;
  return enter(__func__);
}

int cuDevicePrimaryCtxRetain(FakeContext** context, unsigned device) {
  if (const int status = enter(__func__)) return status;
  *context = &driver().contexts.at(device);
  complain_if((*context)->id == 0, "a new context, which costs hundreds of megabytes");
  complain_if(++(*context)->retained > 1, "a context that was not released");
  return 0;
}

int cuDevicePrimaryCtxRelease_v2(unsigned device) {
  complain_if(--driver().contexts.at(device).retained < 0, "a context released too often");
  complain_if(this_thread().capture_mode != 0, "a capture mode that was not restored");
  return enter(__func__);
}

int cuCtxGetId(const FakeContext* context, unsigned long long* id) {
  *id = context->id;
  return enter(__func__);
}

int cuCtxPushCurrent_v2(const FakeContext* context) {
  if (const int status = enter(__func__)) return status;
  complain_if(std::exchange(this_thread().current, context) != nullptr, "a context not popped");
  return 0;
}

int cuCtxPopCurrent_v2(const FakeContext** context) {
  *context = std::exchange(this_thread().current, nullptr);
  return enter(__func__);
}

int cuThreadExchangeStreamCaptureMode(int* mode) {
  if (const int status = enter(__func__)) return status;
  std::swap(*mode, this_thread().capture_mode);
  return 0;
}

int cuStreamIsCapturing(std::uintptr_t stream, int* capture) {
  if (const int status = enter(__func__)) return status;
  complain_if(stream != 1, "a stream that does not exist");
  *capture = 0;
  return driver().is_capturing && driver().is_capture_blocking ? capture_implicit : 0;
}

int cuMemHostRegister_v2(char* pages, std::size_t bytes, unsigned flags) {
  if (const int status = enter_unsafe(__func__)) return status;
  complain_if(flags != 1, "memory that is pinned for one context only");
  complain_if(physical(pages) != nullptr, "memory pinned twice, or freed while it was pinned");
  void* second = mremap(pages, 0, bytes, MREMAP_MAYMOVE);  // only shared pages allow this
  complain_if(second == MAP_FAILED, "private pages, which go stale after a fork");
  driver().pinned[pages] = {bytes, static_cast<char*>(second)};
  ++driver().times_pinned;
  return 0;
}

int cuMemHostUnregister(const char* pages) {
  if (const int status = enter_unsafe(__func__)) return status;
  complain_if(!driver().queue.empty(), "unpinning, which may wait for the queued work");
  const auto found = driver().pinned.extract(pages);
  return found ? munmap(found.mapped().physical, found.mapped().bytes) : not_registered;
}

int cuEventCreate(std::uintptr_t* event, unsigned /*flags*/) {
  if (const int status = enter_unsafe(__func__)) return status;
  *event = ++driver().serial;
  driver().events[*event] = {this_thread().current};
  return 0;
}

int cuEventDestroy_v2(std::uintptr_t event) {
  record_of(event);
  driver().events.erase(event);
  return enter(__func__);
}

#ifndef OLDER_THAN_CUDA_12_5
int cuCtxRecordEvent(const FakeContext* context, std::uintptr_t event) {
  if (const int status = enter(__func__)) return status;
  complain_if(record_of(event).context != context, "an event of another context");
  if (driver().is_capturing) return invalidate_capture();  // in every mode
  record_of(event) = {context, driver().serial, true};
  return 0;
}
#endif

int cuEventQuery(std::uintptr_t event) {
  if (const int status = enter_unsafe(__func__)) return status;
  ContextRecord& record = record_of(event);
  const bool has_work = std::ranges::any_of(driver().queue, [&](const QueuedCopy& copy) {
    return copy.context == record.context && copy.number <= record.copies_before;
  });
  return std::exchange(record.is_fresh, false) || has_work ? not_ready : 0;
}

void cuCtxSynchronize() { complain_if(true, "a wait for the whole device"); }
void cuEventSynchronize() { complain_if(true, "a wait for an event"); }
void cuStreamSynchronize() { complain_if(true, "a wait for a stream"); }
}
// NOLINTEND(readability-identifier-naming)

void begin_using_gpu() {
  driver().process = getpid();
  driver().active = std::min(driver().active + 1, driver().contexts.size() - 1);
  FakeContext& context = driver().contexts.at(driver().active);
  if (context.id == 0) context.id = ++driver().serial;
}

void reset_gpu() {
  finish_copies(0);
  FakeContext* context = &driver().contexts[1];
  context->id = ++driver().serial;
  std::erase_if(driver().events,
                [&](const auto& event) { return event.second.context == context; });
  for (const auto& [start, range] : std::exchange(driver().pinned, {}))
    munmap(range.physical, range.bytes);
}

void copy_without_blocking(void* to, const void* from, std::size_t bytes) {
  if (const char* source = physical(from)) {
    driver().queue.push_back(
        {to, source, bytes, ++driver().serial, &driver().contexts.at(driver().active)});
  } else {
    std::memcpy(to, from, bytes);
  }
}

void finish_copies(std::size_t left) {
  for (std::deque<QueuedCopy>& queue = driver().queue; queue.size() > left; queue.pop_front())
    std::memcpy(queue.front().to, queue.front().from, queue.front().bytes);
}

void begin_capture(bool is_blocking_stream) {
  driver().is_capturing = driver().is_capture_valid = true;
  driver().is_capture_blocking = is_blocking_stream;
}

bool end_capture() {
  driver().is_capturing = false;
  return driver().is_capture_valid;
}

void fail_calls(const char* name) { driver().failing = name; }
bool is_pinned(const void* address) { return physical(address) != nullptr; }
std::size_t pinned_ranges() { return driver().pinned.size(); }
std::size_t times_pinned() { return driver().times_pinned; }
std::size_t queued_copies() { return driver().queue.size(); }
std::size_t live_events() { return driver().events.size(); }
std::size_t driver_calls() { return driver().calls; }
