// The GPU interfaces: devices, copies and cuFile. It includes no CUDA header.
// Unless stated, an object is for one thread at a time, and every call may throw Error.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "gpu/checksum.h"
#include "io/file.h"

namespace shard::gpu {

struct Gpu {
  int number = 0;  ///< Among the visible devices.
  std::string name;
  std::uint64_t memory_bytes = 0;
  std::optional<unsigned> numa_node;
};

struct GpuList {
  std::vector<Gpu> gpus;
  std::string why_none;
  std::string versions;  ///< The CUDA runtime and driver versions, if there are GPUs.
};

/// Safe to call without a driver.
GpuList find_gpus();

/// Why no GPU can be used, or nothing if the driver fits this build. It does not start CUDA, so the
/// process can still fork children that use a GPU.
std::string why_no_driver();

/// A ring of slots in device memory, and the streams that fill and checksum them in the background.
/// A slot, on the host and on the device, is busy from send() or check() until receive().
/// Destruction waits for the device.
class DeviceLink {
 public:
  /// A slot takes at most its size divided by this many ranges.
  static constexpr std::size_t bytes_per_range = 512;

  virtual ~DeviceLink() = default;
  /// Copies `bytes`, which are in the host ring, to a slot, and checksums the ranges there.
  virtual void send(std::size_t slot, Bytes bytes, std::span<const ChecksumRange> ranges) = 0;
  /// Checksums ranges of a slot that was filled in another way.
  virtual void check(std::size_t slot, std::span<const ChecksumRange> ranges) = 0;
  /// Waits for the ranges' CRC32Cs, which stay valid until the slot is used again.
  virtual std::span<const std::uint32_t> receive(std::size_t slot) = 0;
  /// Device addresses.
  [[nodiscard]] virtual std::span<std::byte> device_ring() const = 0;
};

/// Places `host_ring`, which must be untouched and outlive the link, on the GPU's NUMA node and
/// pins it. It may be empty if nothing is to be sent.
std::unique_ptr<DeviceLink> make_link(const Gpu& gpu, std::size_t slots, std::size_t slot_bytes,
                                      std::span<std::byte> host_ring);

/// cuFile cannot work on this node or with this file. Ordinary reads may still work.
class CuFileError : public Error {
 public:
  explicit CuFileError(const Error& error) : Error(error) {}
};

/// Reads files into device memory through cuFile. Throws CuFileError if cuFile is the cause.
class DirectReader {
 public:
  virtual ~DirectReader() = default;
  /// Closes the previous file.
  virtual void open(File file) = 0;
  /// Returns once the bytes are in the ring. Short only at the end of the file.
  virtual std::size_t read(std::uint64_t offset, std::size_t bytes, std::size_t ring_offset) = 0;
};

/// One use of cuFile's driver, which stays open until the process ends. Thread-safe. It must
/// outlive its readers.
class DirectStorage {
 public:
  virtual ~DirectStorage() = default;
  /// `device_ring` must outlive the reader.
  virtual std::unique_ptr<DirectReader> make_reader(const Gpu& gpu,
                                                    std::span<std::byte> device_ring) = 0;
  /// Whether every read so far bypassed host memory, to which cuFile silently falls back.
  /// Empty if this version of the library does not report it.
  [[nodiscard]] virtual std::optional<bool> was_direct() const = 0;
  /// Whether cuFile would not register a ring. It then reads through buffers of its own.
  [[nodiscard]] virtual bool has_unregistered_buffers() const = 0;
};

/// Loads the library, which needs no GPU. Throws Error with what is missing.
void load_cufile();
/// Call only if there is a GPU: without a driver, cuFile spins for ever.
std::unique_ptr<DirectStorage> open_direct_storage();

/// Shows a scope in Nsight Systems, as an NVTX range. Almost free without a profiler.
class Trace {
 public:
  explicit Trace(const char* name);
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;
  ~Trace();
};

}  // namespace shard::gpu
