// The state that the GPU fakes share: memory, streams, and the faults to inject.
#pragma once

#include <cuda_runtime_api.h>

#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <span>
#include <thread>
#include <vector>

#include "fake_control.h"

namespace shard::test {

struct FakeQueue;

/// A place in a stream, which is reached when `count` pieces of its work have run.
struct QueuePosition {
  std::shared_ptr<FakeQueue> queue;
  std::size_t count = 0;
};
using QueuePositions = std::vector<QueuePosition>;

bool is_reached(const QueuePositions& positions);

struct FakeCapture {
  cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal;
  std::thread::id thread = std::this_thread::get_id();
  bool is_broken = false;
};

/// A stream's work.
struct FakeQueue : std::enable_shared_from_this<FakeQueue> {
  struct Work {
    QueuePositions after;
    std::function<void()> run;
  };

  int device = 0;
  bool is_blocking = false;  ///< It and the legacy stream wait for each other.
  bool is_legacy = false;
  bool is_programs = true;  ///< Otherwise it is from cudaStreamCreateWithFlags() or the like.
  bool is_stuck = false;
  std::optional<FakeCapture> capture;
  std::deque<Work> pending;
  std::size_t done = 0;

  /// All that new work has to wait for.
  QueuePositions end();
  /// In a capture, the work goes into a graph that is never started.
  void push(std::function<void()> run, const QueuePositions& after = {});
};

/// Address ranges, each on a device.
class AddressRanges {
 public:
  void add(const void* start, std::size_t bytes, int device) { ranges_[start] = {bytes, device}; }
  bool remove(const void* start) { return ranges_.erase(start) == 1; }
  [[nodiscard]] bool starts_at(const void* start) const { return ranges_.contains(start); }
  [[nodiscard]] bool covers(const void* start, std::size_t bytes, int device) const;
  /// The device of the range that has all these bytes.
  [[nodiscard]] std::optional<int> device_of(const void* start, std::size_t bytes) const;
  [[nodiscard]] std::size_t size() const { return ranges_.size(); }
  [[nodiscard]] std::size_t bytes() const;

 private:
  std::map<const void*, std::pair<std::size_t, int>> ranges_;
};

/// Pinned memory is portable, so it is on no device in particular.
inline constexpr int host = -1;

struct FakeWorld {
  FakeSetup setup;
  FakeReport report;
  AddressRanges pinned;
  AddressRanges allocated;
  std::size_t handles = 0;  ///< Open handles of every other kind.
  /// By handle and device. Only the default streams' handles are on more than one device.
  std::map<std::pair<cudaStream_t, int>, std::shared_ptr<FakeQueue>> queues;
  std::uintptr_t last_stream = 0x1000;
  bool forbids_slow_waits = false;
  int process = 0;  ///< The one that has started CUDA.

  void complain(const std::string& complaint) { report.complaints.insert(complaint); }
  /// What arrives on a device passes through here.
  void arrive(std::span<std::byte> bytes) const;
  cudaStream_t add_stream(bool is_blocking);
  /// Null, with a complaint, if there is no such stream.
  FakeQueue* queue_of(cudaStream_t stream);
  /// Whether a capture on a blocking stream forbids all use of this queue.
  [[nodiscard]] bool is_implicitly_captured(const FakeQueue& queue) const;
};

FakeWorld& world();
int& current_device();
cudaStreamCaptureMode& thread_capture_mode();

/// Complains, and returns the status of a call with a wrong argument.
cudaError_t refuse(const std::string& complaint);

/// Holds the world's lock for one call into a fake.
class FakeCall {
 public:
  /// For a call that a test makes, or one that does not start CUDA.
  FakeCall();
  explicit FakeCall(const char* name);

  FakeWorld* operator->() const { return &world(); }
  [[nodiscard]] bool fails() const;
  [[nodiscard]] bool is_ignored() const;
  /// For calls that allocate or wait. They break captures, unless the thread is in relaxed mode.
  [[nodiscard]] bool breaks_capture() const;
  /// The queue of a stream that may be given work from this thread. Otherwise null, with a
  /// complaint.
  [[nodiscard]] FakeQueue* usable_queue(cudaStream_t stream) const;

  /// Runs the work before these positions. It sleeps without the lock while a stream is stuck.
  void wait_for(QueuePositions positions);
  void wait_for_device();
  static void wake_waiters();

  template <class Handle>
  Handle* adopt(Handle* handle) const {
    ++world().handles;
    return handle;
  }

  template <class Handle>
  void release(Handle* handle) const {
    --world().handles;
    delete handle;
  }

 private:
  std::string name_;
  std::unique_lock<std::mutex> lock_;
};

}  // namespace shard::test
