// Implements the state that the GPU fakes share, and the checks that all their calls make.
#include "fake_state.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>

namespace shard::test {
namespace {

struct FakeGlobals {
  FakeWorld world;
  std::mutex mutex;
  std::condition_variable unstuck;
  /// In shared memory, so that the parent learns what its children did.
  std::atomic<bool>& has_child_called =
      *new (mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0))
          std::atomic<bool>;
};

/// Never destroyed, since a loader may leave threads behind at exit.
FakeGlobals& globals() {
  static FakeGlobals* const instance = [] {  // NOLINT(*-non-const-global-variables)
    const auto unlock = [] { globals().mutex.unlock(); };
    pthread_atfork([] { globals().mutex.lock(); }, unlock, unlock);
    return new FakeGlobals;
  }();
  return *instance;
}

/// Returns false if a stuck stream is in the way.
bool run_until(const QueuePositions& positions) {
  for (const auto& [queue, count] : positions) {
    for (; queue->done < count; ++queue->done, queue->pending.pop_front()) {
      if (queue->is_stuck || !run_until(queue->pending.front().after)) return false;
      queue->pending.front().run();
    }
  }
  return true;
}

QueuePosition own_end(FakeQueue& queue) {
  return {queue.shared_from_this(), queue.done + queue.pending.size()};
}

}  // namespace

bool is_reached(const QueuePositions& positions) {
  return std::ranges::all_of(positions,
                             [](const QueuePosition& at) { return at.queue->done >= at.count; });
}

QueuePositions FakeQueue::end() {
  QueuePositions positions{own_end(*this)};
  for (const auto& [handle, other] : world().queues) {
    const bool is_tied = is_legacy ? other->is_blocking : is_blocking && other->is_legacy;
    if (is_tied && other->device == device) positions.push_back(own_end(*other));
  }
  return positions;
}

void FakeQueue::push(std::function<void()> run, const QueuePositions& after) {
  if (capture) return;
  Work work{end(), std::move(run)};
  work.after.erase(work.after.begin());  // a queue that held itself would never be freed
  work.after.insert(work.after.end(), after.begin(), after.end());
  pending.push_back(std::move(work));
}

std::optional<int> AddressRanges::device_of(const void* start, std::size_t bytes) const {
  auto range = ranges_.upper_bound(start);
  if (range == ranges_.begin()) return std::nullopt;
  const auto [size, device] = (--range)->second;
  const auto offset =
      reinterpret_cast<std::uintptr_t>(start) - reinterpret_cast<std::uintptr_t>(range->first);
  return offset < size && bytes <= size - offset ? std::optional(device) : std::nullopt;
}

bool AddressRanges::covers(const void* start, std::size_t bytes, int device) const {
  return device_of(start, bytes) == device;
}

std::size_t AddressRanges::bytes() const {
  std::size_t total = 0;
  for (const auto& [start, range] : ranges_) total += range.first;
  return total;
}

void FakeWorld::arrive(std::span<std::byte> bytes) const {
  if (bytes.size() >= setup.spoil_from_bytes) bytes[bytes.size() / 2] ^= std::byte{4};
}

cudaStream_t FakeWorld::add_stream(bool is_blocking) {
  auto* const stream = reinterpret_cast<cudaStream_t>(++last_stream);
  FakeQueue& queue = *(queues[{stream, current_device()}] = std::make_shared<FakeQueue>());
  queue.device = current_device();
  queue.is_blocking = is_blocking;
  return stream;
}

FakeQueue* FakeWorld::queue_of(cudaStream_t stream) {
  if (stream == nullptr) stream = cudaStreamLegacy;
  if (stream == cudaStreamLegacy || stream == cudaStreamPerThread) {
    const bool is_legacy = stream == cudaStreamLegacy;
    if (!is_legacy) stream = reinterpret_cast<cudaStream_t>(&current_device());  // one a thread
    std::shared_ptr<FakeQueue>& queue = queues[{stream, current_device()}];
    if (!queue) queue = std::make_shared<FakeQueue>();
    queue->device = current_device();
    queue->is_legacy = is_legacy;
    queue->is_blocking = !is_legacy;
    return queue.get();
  }
  const auto found = queues.lower_bound({stream, 0});
  if (found != queues.end() && found->first.first == stream) return found->second.get();
  complain("stream that does not exist");
  return nullptr;
}

bool FakeWorld::is_implicitly_captured(const FakeQueue& queue) const {
  return queue.is_legacy && std::ranges::any_of(queues, [&](const auto& other) {
           return other.second->is_blocking && other.second->capture &&
                  other.second->device == queue.device;
         });
}

FakeWorld& world() { return globals().world; }

int& current_device() {
  thread_local int device = 0;
  return device;
}

cudaStreamCaptureMode& thread_capture_mode() {
  thread_local cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal;
  return mode;
}

cudaError_t refuse(const std::string& complaint) {
  world().complain(complaint);
  return cudaErrorInvalidValue;
}

FakeCall::FakeCall() : lock_(globals().mutex) {}

FakeCall::FakeCall(const char* name) : name_(name), lock_(globals().mutex) {
  ++world().report.calls_by_name[name_];
  // These need no context. cudaSetDevice() creates its own.
  if (!name_.starts_with("cudaGetDevice") && name_ != "cudaDeviceGetAttribute" &&
      name_ != "cudaSetDevice")
    world().report.contexts.insert(current_device());
  if (world().process == 0) world().process = getpid();
  if (world().process != getpid()) globals().has_child_called = true;
}

bool FakeCall::fails() const {
  const FakeSetup& setup = world().setup;
  FakeReport& report = world().report;
  if (++report.calls == setup.failing_call || name_ == setup.failing_function) {
    report.failed_call = name_;
    return true;
  }
  return (setup.is_failure_sticky && !report.failed_call.empty()) || world().process != getpid();
}

bool FakeCall::is_ignored() const {
  const FakeSetup& setup = world().setup;
  if (setup.ignored_call != name_) return false;
  return setup.ignored_number == 0 || setup.ignored_number == world().report.calls_by_name[name_];
}

bool FakeCall::breaks_capture() const {
  const cudaStreamCaptureMode mode = thread_capture_mode();
  bool breaks = false;
  for (const auto& [handle, queue] : world().queues) {
    std::optional<FakeCapture>& capture = queue->capture;
    if (!capture || mode == cudaStreamCaptureModeRelaxed) continue;
    if (capture->thread == std::this_thread::get_id()
            ? capture->mode != cudaStreamCaptureModeRelaxed
            : capture->mode == cudaStreamCaptureModeGlobal && mode == capture->mode) {
      breaks = capture->is_broken = true;
    }
  }
  if (breaks) world().complain(name_ + " during a capture");
  return breaks;
}

FakeQueue* FakeCall::usable_queue(cudaStream_t stream) const {
  FakeQueue* const queue = world().queue_of(stream);
  if (queue == nullptr) return nullptr;
  if (queue->device != current_device()) {
    world().complain(name_ + " on another device's stream");
    return nullptr;
  }
  if (!world().is_implicitly_captured(*queue)) return queue;
  for (const auto& [handle, other] : world().queues) {
    if (other->is_blocking && other->capture) other->capture->is_broken = true;
  }
  world().complain(name_ + " on the legacy stream during a capture");
  return nullptr;
}

void FakeCall::wait_for(QueuePositions positions) {
  globals().unstuck.wait(lock_, [&] { return run_until(positions); });
}

void FakeCall::wait_for_device() {
  if (world().forbids_slow_waits) world().complain(name_ + " waits for the whole device");
  QueuePositions ends;
  for (const auto& [handle, queue] : world().queues) {
    if (queue->device == current_device()) ends.push_back(own_end(*queue));
  }
  wait_for(std::move(ends));
}

void FakeCall::wake_waiters() { globals().unstuck.notify_all(); }

void reset_fake(const FakeSetup& setup) {
  const FakeCall call;
  world() = {.setup = setup};
  globals().has_child_called = false;
  current_device() = 0;
}

FakeReport fake_report() {
  const FakeCall call;
  if (globals().has_child_called) call->complain("CUDA call in a forked child");
  call->report.live_resources = call->pinned.size() + call->allocated.size() + call->handles;
  call->report.device_bytes = call->allocated.bytes();
  return call->report;
}

void forbid_slow_waits(bool is_forbidden) { FakeCall()->forbids_slow_waits = is_forbidden; }

}  // namespace shard::test
