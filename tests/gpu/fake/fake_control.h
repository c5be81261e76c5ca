// How tests set up and question the fakes of the CUDA runtime, our kernels, nvJPEG and cuFile.
// The fakes are as unhelpful as the real ones may be: work happens as late as the program's waits
// allow, and misuse that would silently corrupt data on a GPU is recorded as a complaint.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>

namespace shard::test {

enum class CuFileMode : std::uint8_t { direct, compatible, other_version };

struct FakeSetup {
  int driver_version = 13000;
  int devices = 1;
  std::size_t memory_bytes = SIZE_MAX;  ///< Of all devices together.
  std::size_t failing_call = 0;    ///< Counted from 1 over the calls that can fail; 0 for none.
  bool is_failure_sticky = false;  ///< All later calls fail too, as after a kernel's fault.
  std::string failing_function;    ///< Every call of it fails.
  /// A wait or `__syncthreads` that does nothing, as if the program had left it out.
  std::string ignored_call;
  std::size_t ignored_number = 0;  ///< Only this one of those calls, counted from 1; 0 for all.
  bool ignores_program = false;    ///< Events on the program's streams are complete at once.
  std::size_t spoil_from_bytes = SIZE_MAX;  ///< A bit flips in each transfer this large.
  bool reverses_threads = false;            ///< A kernel's last block and thread run first.

  bool jpeg_hardware = true;
  int jpeg_status = 6;                ///< What a failing call of nvJPEG returns.
  std::size_t failing_batch = 0;      ///< Counted from 1.
  std::uint32_t rejected_width = 0;   ///< A batch fails if it has such an image.
  std::uint32_t unwritten_width = 0;  ///< Such images are left out of a batch that succeeds.
  bool has_float_idct = false;        ///< So that nvJPEG's pixels differ from the CPU's.
  bool repeats_chroma = false;        ///< It does not interpolate, whatever the flags ask for.
  CuFileMode cufile = CuFileMode::direct;
};

struct FakeReport {
  std::size_t calls = 0;
  std::string failed_call;
  std::set<std::string> complaints;  ///< With one for any CUDA call in a forked child.
  std::map<std::string, std::size_t> calls_by_name;
  std::set<int> contexts;  ///< The devices on which a call has created one.
  std::size_t live_resources = 0;
  std::size_t device_bytes = 0;                    ///< Allocated now.
  std::uint64_t pageable_bytes = 0;                ///< Copied from or to memory that is not pinned.
  std::map<int, std::uint64_t> checksummed_bytes;  ///< By device.
  std::size_t batches = 0;
  std::size_t decoded_images = 0;
};

/// Nothing that was made with the fakes may be left.
void reset_fake(const FakeSetup& setup = {});
FakeReport fake_report();
/// While this is set, it is a complaint to spin in cudaStreamSynchronize(), or to wait for the
/// whole device as cudaFree() and cudaHostUnregister() do. cudaDeviceSynchronize() is always one.
void forbid_slow_waits(bool is_forbidden);

// The functions below play the program that takes the batches. A stream is a cudaStream_t as DLPack
// passes it, so 1 is the legacy default stream and 2 is the thread's own.

/// It is on the current device, and lasts until reset_fake(). PyTorch's streams are not blocking.
std::uintptr_t create_program_stream(bool is_blocking = false);
void select_program_device(int device);
/// The bytes as they are now, without any wait.
std::string read_device_memory(const void* memory, std::size_t bytes);
/// Queues a read, like a training step. The result is empty until something waits for the stream.
std::shared_ptr<const std::string> queue_late_read(std::uintptr_t stream, const void* memory,
                                                   std::size_t bytes);
/// Runs all the stream's work.
void finish_stream(std::uintptr_t stream);
/// A stuck stream runs nothing, and whoever waits for its work sleeps.
void set_stream_stuck(std::uintptr_t stream, bool is_stuck);
/// Captures a CUDA graph in global mode, as PyTorch does.
void begin_capture(std::uintptr_t stream);
/// Returns whether the capture is intact.
bool end_capture(std::uintptr_t stream);

}  // namespace shard::test
