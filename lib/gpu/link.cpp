// DeviceLink on two CUDA streams, so that each copy overlaps the previous checksum kernel.
#include <algorithm>
#include <cassert>

#include "gpu/kernel.h"
#include "gpu/runtime.h"

namespace shard::gpu {
namespace {

class CudaLink final : public DeviceLink {
 public:
  /// The GPU must be the current device.
  CudaLink(const Gpu& gpu, std::size_t slots, std::size_t slot_bytes,
           std::span<std::byte> host_ring)
      : gpu_(gpu),
        slot_bytes_(slot_bytes),
        slot_ranges_(slot_bytes / bytes_per_range),
        host_ring_(pin(gpu, host_ring)),
        host_tables_(gpu, 1),
        host_ranges_(gpu, slots * slot_ranges_),
        host_checksums_(gpu, slots * slot_ranges_),
        ring_(allocate(slots * slot_bytes)),
        tables_(allocate(sizeof(ChecksumTables))),
        ranges_(allocate(slots * slot_ranges_ * sizeof(ChecksumRange))),
        checksums_(allocate(slots * slot_ranges_ * sizeof(std::uint32_t))),
        slots_(slots) {
    *host_tables_.data() = make_checksum_tables();
    upload(tables_.get(), host_tables_.data(), sizeof(ChecksumTables));
  }

  void send(std::size_t slot, Bytes bytes, std::span<const ChecksumRange> ranges) override {
    assert(bytes.size() <= slot_bytes_);
    select(gpu_);
    upload(slot_start(slot), bytes.data(), bytes.size());
    check(slot, ranges);
  }

  void check(std::size_t slot, std::span<const ChecksumRange> ranges) override {
    assert(ranges.size() <= slot_ranges_);
    select(gpu_);
    const std::size_t first = slot * slot_ranges_;
    auto* device_ranges = static_cast<ChecksumRange*>(ranges_.get()) + first;
    auto* device_checksums = static_cast<std::uint32_t*>(checksums_.get()) + first;
    SlotState& state = slots_[slot];
    state.ranges = ranges.size();

    if (!ranges.empty()) {
      std::ranges::copy(ranges, host_ranges_.data() + first);
      upload(device_ranges, host_ranges_.data() + first, ranges.size_bytes());
    }
    require(cudaEventRecord(state.copied.get(), copying_.get()), "record an event");
    require(cudaStreamWaitEvent(checking_.get(), state.copied.get(), 0), "order two streams");
    if (!ranges.empty()) {
      require(
          launch_checksums({static_cast<const ChecksumTables*>(tables_.get()), slot_start(slot),
                            device_ranges, device_checksums, static_cast<unsigned>(ranges.size())},
                           checking_.get()),
          "start the checksum kernel");
      require(cudaMemcpyAsync(host_checksums_.data() + first, device_checksums,
                              ranges.size() * sizeof(std::uint32_t), cudaMemcpyDeviceToHost,
                              checking_.get()),
              "fetch checksums");
    }
    require(cudaEventRecord(state.checked.get(), checking_.get()), "record an event");
  }

  std::span<const std::uint32_t> receive(std::size_t slot) override {
    require(cudaEventSynchronize(slots_[slot].checked.get()), "complete a copy");
    return {host_checksums_.data() + (slot * slot_ranges_), slots_[slot].ranges};
  }

  [[nodiscard]] std::span<std::byte> device_ring() const override {
    return {static_cast<std::byte*>(ring_.get()), slots_.size() * slot_bytes_};
  }

 private:
  struct SlotState {
    CudaEvent copied = make_event();
    CudaEvent checked = make_event();
    std::size_t ranges = 0;
  };

  [[nodiscard]] std::uint8_t* slot_start(std::size_t slot) const {
    return static_cast<std::uint8_t*>(ring_.get()) + (slot * slot_bytes_);
  }

  void upload(void* to, const void* from, std::size_t bytes) {
    queue_copy(to, from, bytes, cudaMemcpyHostToDevice, copying_.get());
  }

  Gpu gpu_;
  std::size_t slot_bytes_;
  std::size_t slot_ranges_;
  Pinning host_ring_;
  PinnedArray<ChecksumTables> host_tables_;
  PinnedArray<ChecksumRange> host_ranges_;
  PinnedArray<std::uint32_t> host_checksums_;
  DeviceMemory ring_;
  DeviceMemory tables_;
  DeviceMemory ranges_;
  DeviceMemory checksums_;
  std::vector<SlotState> slots_;
  CudaStream copying_ = make_stream();
  CudaStream checking_ = make_stream();
};

}  // namespace

std::unique_ptr<DeviceLink> make_link(const Gpu& gpu, std::size_t slots, std::size_t slot_bytes,
                                      std::span<std::byte> host_ring) {
  select(gpu);
  return std::make_unique<CudaLink>(gpu, slots, slot_bytes, host_ring);
}

}  // namespace shard::gpu
