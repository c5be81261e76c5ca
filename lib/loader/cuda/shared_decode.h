// SharedDecode: nvJPEG and the CPU decode the images of one batch, from one queue.
#pragma once

#include "loader/cpu_decoder.h"
#include "loader/cuda/device_assembly.h"
#include "loader/cuda/jpeg_units.h"

namespace shard::loading {

/// What a decoder's batches have done. Thread-safe.
class DecodeTally {
 public:
  std::atomic<std::uint64_t> on_gpu = 0;
  std::atomic<std::uint64_t> on_cpu = 0;
  std::atomic<std::uint64_t> refused = 0;

  void add_failures(std::uint64_t images, const std::string& why);
  void write_to(DecoderCounters& counters) const;

 private:
  mutable std::mutex mutex_;
  std::uint64_t failed_ = 0;
  std::string last_failure_;
};

/// Everything that the batches of one decoder use.
struct SharedDecodeTools {
  DeviceOptions options;
  std::shared_ptr<AssemblyResources> resources;
  std::shared_ptr<JpegUnits> units;
  std::shared_ptr<CpuBatchDecoder> cpu;
  std::shared_ptr<DecodeTally> tally;
};

/// Each task has a few samples. If it finds an nvJPEG decoder idle, it gives that the batch's next
/// JPEGs, whichever tasks they belong to. It then decodes on the CPU what nobody has taken of its
/// own. So each side does as much as it can. For threads that have entered the GPU.
class SharedDecode {
 public:
  /// May wait, as DeviceAssembly does.
  SharedDecode(SharedDecodeTools tools, std::size_t samples);

  [[nodiscard]] DeviceAssembly& assembly() { return assembly_; }
  /// Thread-safe. The samples may still be in another task's hands when it returns.
  void decode(LoadedBatch& batch, std::size_t first, std::size_t count);

 private:
  struct TakenJpegs {
    std::vector<std::size_t> samples;
    std::vector<gpu::JpegFile> files;
  };

  /// Returns whether the caller is the first to take the sample.
  bool take(std::size_t sample) { return !is_taken_[sample].exchange(true); }
  [[nodiscard]] std::optional<std::size_t> image_of(const SampleRef& ref) const;
  [[nodiscard]] bool is_in_gpu_share(const SampleRef& ref) const;
  void use_gpu(LoadedBatch& batch, JpegUnits::DecoderLoan decoder);
  TakenJpegs take_jpegs(LoadedBatch& batch, gpu::GpuJpegDecoder& decoder,
                        std::vector<std::size_t>& for_cpu);
  /// Decodes as many of the files as fit in one scratch block, and returns how many those are.
  std::size_t decode_some(LoadedBatch& batch, gpu::GpuJpegDecoder& decoder,
                          std::span<const std::size_t> samples,
                          std::span<const gpu::JpegFile> files, std::vector<std::size_t>& failed);
  /// Keeps what nvJPEG made of the sample only if its file is intact, and returns whether it is.
  bool confirm(SampleRef& ref, std::size_t sample);
  void use_cpu(LoadedBatch& batch, std::size_t sample) const;

  SharedDecodeTools tools_;
  DeviceAssembly assembly_;
  std::vector<std::atomic<bool>> is_taken_;
  std::atomic<std::size_t> next_for_gpu_ = 0;
};

}  // namespace shard::loading
