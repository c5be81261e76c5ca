// Implements the state that the GPU fakes share, and the functions that tests control it with.
#include "fake_state.h"

#include <algorithm>

namespace shard::test {

void FakeQueue::run_until(std::size_t count) {
  for (; done < count; ++done, pending.pop_front()) pending.front()();
}

bool AddressRanges::covers(const void* start, std::size_t bytes, int device) const {
  return std::ranges::any_of(ranges_, [&](const auto& range) {
    const auto [size, its_device] = range.second;
    const auto offset =
        reinterpret_cast<std::uintptr_t>(start) - reinterpret_cast<std::uintptr_t>(range.first);
    return its_device == device && offset < size && bytes <= size - offset;
  });
}

void FakeWorld::arrive(std::span<std::byte> bytes) const {
  if (bytes.size() >= setup.spoil_from_bytes) bytes[bytes.size() / 2] ^= std::byte{4};
}

FakeWorld& world() {
  static FakeWorld instance;
  return instance;
}

int& current_device() {
  thread_local int device = 0;
  return device;
}

std::mutex& FakeCall::mutex() {
  static std::mutex instance;
  return instance;
}

bool FakeCall::fails() const {
  if (++world().report.calls != world().setup.failing_call) return false;
  world().report.failed_call = name_;
  return true;
}

void reset_fake(const FakeSetup& setup) {
  const FakeCall call(__func__);
  world() = {.setup = setup};
}

FakeReport fake_report() {
  const FakeCall call(__func__);
  call->report.live_resources = call->pinned.size() + call->allocated.size() + call->handles;
  return call->report;
}

}  // namespace shard::test
