// SampleDecoder: decodes every image of a sample, with nvJPEG if it can, else as the Loader does.
#pragma once

#include "gpu/jpeg_decoder.h"
#include "loader/cpu_decoder.h"

namespace shard {

/// nvJPEG moves Huffman decoding to the GPU only for more than 50 images.
inline constexpr std::size_t samples_per_gpu_task = 64;

/// What decoders have done and seen, over all runs. Thread-safe.
class DecodeCounts {
 public:
  std::atomic<std::uint64_t> on_gpu = 0;
  std::atomic<std::uint64_t> on_cpu = 0;
  std::atomic<bool> on_hardware = false;
  /// A Loader in Python refuses such samples, unless it is told what to do with them.
  std::atomic<bool> met_no_image = false;
  std::atomic<bool> met_text_label = false;

  [[nodiscard]] std::uint64_t total() const { return on_gpu + on_cpu; }

  /// Notes the main image's field, for a sample that has several images.
  void add_main_field(std::string_view field) {
    const std::scoped_lock lock(mutex_);
    if (main_field_.empty() || field < main_field_) main_field_ = field;
  }
  /// Empty if no sample had several images.
  [[nodiscard]] std::string main_field() const {
    const std::scoped_lock lock(mutex_);
    return main_field_;
  }

 private:
  mutable std::mutex mutex_;
  std::string main_field_;
};

struct DecodedSample {
  std::uint64_t link_bytes = 0;  ///< Including the files that nvJPEG copied to the GPU.
  std::uint64_t decoded_bytes = 0;
  std::optional<Finding> failure;
};

/// Like SampleRef::where(), with the offset of the sample's first header.
Location location_of(const loading::SampleRef& ref);

/// For one thread.
class SampleDecoder {
 public:
  /// Takes what must still go to the GPU: pixels decoded on the CPU, and members other than images.
  using ByteConsumer = std::function<void(Bytes)>;

  /// `on_cpu` was made with `options`; without them, images stay encoded. `gpu` may be null. The
  /// arguments must outlive the decoder.
  SampleDecoder(loading::CpuBatchDecoder* on_cpu, DecodeCounts& counts, const gpu::Gpu* gpu,
                std::optional<loading::DecodeOptions> options);

  /// How many samples begin() should get.
  [[nodiscard]] std::size_t samples_per_task() const;

  /// Does the GPU's part of some samples. finish() must then get each intact one in turn.
  void begin(std::span<const loading::SampleRef> samples);
  DecodedSample finish(loading::LoadedBatch& batch, std::size_t number,
                       const ByteConsumer& consume);

 private:
  void note_images(const loading::SampleRef& ref);

  loading::CpuBatchDecoder* on_cpu_;
  DecodeCounts& counts_;
  std::optional<loading::DecodeOptions> options_;
  std::unique_ptr<gpu::GpuJpegDecoder> on_gpu_;
  std::map<const char*, std::uint64_t> done_on_gpu_;  ///< Files, with their decoded sizes.
};

}  // namespace shard
