// DeviceLink on two CUDA streams that take the blocks in turn, so that each copy overlaps the
// previous block's kernel. A block costs a copy, a launch, an event and a wait.
#include <algorithm>
#include <array>
#include <cassert>

#include "gpu/kernel.h"
#include "gpu/runtime.h"

namespace shard::gpu {
namespace {

/// Pinned memory that kernels read and write in place, which saves a copy in each direction.
template <class T>
struct MappedArray {
  MappedArray(const Gpu& gpu, std::size_t count) : on_host(gpu, count) {
    void* address = nullptr;
    require(cudaHostGetDevicePointer(&address, on_host.data(), 0), "map pinned memory");
    on_device = static_cast<T*>(address);
  }

  PinnedArray<T> on_host;
  T* on_device = nullptr;
};

DeviceMemory upload_tables(const Gpu& gpu) {
  const PinnedArray<ChecksumTables> on_host(gpu, 1);
  *on_host.data() = make_checksum_tables();
  DeviceMemory tables = allocate(sizeof(ChecksumTables));
  BlockingStream().run([&](cudaStream_t stream) {
    queue_copy(tables.get(), on_host.data(), sizeof(ChecksumTables), cudaMemcpyHostToDevice,
               stream);
  });
  return tables;
}

class CudaLink final : public DeviceLink {
 public:
  /// The GPU must be the current device.
  CudaLink(const Gpu& gpu, std::size_t slots, std::size_t slot_bytes,
           std::span<std::byte> host_ring)
      : gpu_(gpu),
        slot_bytes_(slot_bytes),
        slot_ranges_(slot_bytes / bytes_per_range),
        host_ring_(pin(gpu, host_ring)),
        ranges_(gpu, slots * slot_ranges_),
        checksums_(gpu, slots * slot_ranges_),
        ring_(allocate(slots * slot_bytes)),
        tables_(upload_tables(gpu)),
        slots_(slots) {}

  void send(std::size_t slot, Bytes bytes, std::span<const ChecksumRange> ranges) override {
    assert(bytes.size() <= slot_bytes_);
    cudaStream_t stream = next_stream();
    queue_copy(slot_start(slot), bytes.data(), bytes.size(), cudaMemcpyHostToDevice, stream);
    queue_check(slot, ranges, stream);
  }

  void check(std::size_t slot, std::span<const ChecksumRange> ranges) override {
    queue_check(slot, ranges, next_stream());
  }

  std::span<const std::uint32_t> receive(std::size_t slot) override {
    require(cudaEventSynchronize(slots_[slot].checked.get()), "complete a copy");
    return {checksums_.on_host.data() + (slot * slot_ranges_), slots_[slot].ranges};
  }

  [[nodiscard]] std::span<std::byte> device_ring() const override {
    return {static_cast<std::byte*>(ring_.get()), slots_.size() * slot_bytes_};
  }

 private:
  struct SlotState {
    CudaEvent checked = make_event();
    std::size_t ranges = 0;
  };

  [[nodiscard]] std::uint8_t* slot_start(std::size_t slot) const {
    return static_cast<std::uint8_t*>(ring_.get()) + (slot * slot_bytes_);
  }

  /// The streams need no order between them, since the host waits for a slot before it is reused.
  cudaStream_t next_stream() {
    select(gpu_);
    return streams_[blocks_++ % streams_.size()].get();
  }

  void queue_check(std::size_t slot, std::span<const ChecksumRange> ranges, cudaStream_t stream) {
    assert(ranges.size() <= slot_ranges_);
    const std::size_t first = slot * slot_ranges_;
    slots_[slot].ranges = ranges.size();
    if (!ranges.empty()) {
      std::ranges::copy(ranges, ranges_.on_host.data() + first);
      require(launch_checksums({static_cast<const ChecksumTables*>(tables_.get()), slot_start(slot),
                                ranges_.on_device + first, checksums_.on_device + first,
                                static_cast<unsigned>(ranges.size())},
                               stream),
              "start the checksum kernel");
    }
    require(cudaEventRecord(slots_[slot].checked.get(), stream), "record an event");
  }

  Gpu gpu_;
  std::size_t slot_bytes_;
  std::size_t slot_ranges_;
  Pinning host_ring_;
  MappedArray<ChecksumRange> ranges_;
  MappedArray<std::uint32_t> checksums_;
  DeviceMemory ring_;
  DeviceMemory tables_;
  std::vector<SlotState> slots_;
  std::size_t blocks_ = 0;
  std::array<CudaStream, 2> streams_{make_stream(), make_stream()};
};

}  // namespace

std::unique_ptr<DeviceLink> make_link(const Gpu& gpu, std::size_t slots, std::size_t slot_bytes,
                                      std::span<std::byte> host_ring) {
  select(gpu);
  return std::make_unique<CudaLink>(gpu, slots, slot_bytes, host_ring);
}

}  // namespace shard::gpu
