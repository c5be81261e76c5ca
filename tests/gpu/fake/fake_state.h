// The state that the GPU fakes share: memory, streams, and the faults to inject.
#pragma once

#include <cuda_runtime_api.h>

#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <span>

#include "fake_control.h"

namespace shard::test {

struct FakeQueue {
  int device = 0;
  std::deque<std::function<void()>> pending;
  std::size_t done = 0;

  [[nodiscard]] std::size_t queued() const { return done + pending.size(); }
  void run_until(std::size_t count);
};

/// Address ranges, each on a device.
class AddressRanges {
 public:
  void add(const void* start, std::size_t bytes, int device) { ranges_[start] = {bytes, device}; }
  bool remove(const void* start) { return ranges_.erase(start) == 1; }
  [[nodiscard]] bool starts_at(const void* start) const { return ranges_.contains(start); }
  [[nodiscard]] bool covers(const void* start, std::size_t bytes, int device) const;
  [[nodiscard]] std::size_t size() const { return ranges_.size(); }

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

  void complain(const char* complaint) { report.complaints.insert(complaint); }
  /// What arrives on a device passes through here.
  void arrive(std::span<std::byte> bytes) const;
};

FakeWorld& world();
int& current_device();

/// Holds the world's lock for one call into a fake.
class FakeCall {
 public:
  explicit FakeCall(const char* name) : name_(name) {}

  FakeWorld* operator->() const { return &world(); }
  [[nodiscard]] bool fails() const;
  [[nodiscard]] bool is_ignored() const { return world().setup.ignored_call == name_; }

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
  static std::mutex& mutex();

  const char* name_;
  std::scoped_lock<std::mutex> lock_{mutex()};
};

}  // namespace shard::test

struct CUstream_st {
  std::shared_ptr<shard::test::FakeQueue> queue;
};
