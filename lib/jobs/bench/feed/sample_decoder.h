// SampleDecoder: decodes the images of a sample on the CPU, as the Loader does, and counts them.
#pragma once

#include "loader/cpu_decoder.h"

namespace shard {

/// What decoders have done and seen, over all runs. Thread-safe.
class DecodeCounts {
 public:
  std::atomic<std::uint64_t> on_gpu = 0;
  std::atomic<std::uint64_t> on_cpu = 0;
  /// The main images that a CUDA decoder has had, whether it used nvJPEG or the CPU.
  std::atomic<std::uint64_t> offered_to_gpu = 0;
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
  std::uint64_t link_bytes = 0;  ///< Including the file that nvJPEG copied to the GPU.
  std::uint64_t decoded_bytes = 0;
  std::optional<Finding> failure;
};

/// Like SampleRef::where(), with the offset of the sample's first header.
Location location_of(const loading::SampleRef& ref);
/// For a sample that was read intact.
std::size_t count_images(const loading::SampleRef& ref);

/// Thread-safe for different samples, which must have been read intact.
class SampleDecoder {
 public:
  /// Takes what must still go to the GPU: pixels decoded on the CPU, and members other than images.
  using ByteConsumer = std::function<void(Bytes)>;

  /// `on_cpu` was made with `options`; without them, images stay encoded. With `skips_main_image`,
  /// a CUDA decoder has that image. The arguments must outlive the decoder.
  SampleDecoder(loading::CpuBatchDecoder* on_cpu, DecodeCounts& counts,
                std::optional<loading::DecodeOptions> options, bool skips_main_image)
      : on_cpu_(on_cpu),
        counts_(counts),
        options_(std::move(options)),
        skips_main_image_(skips_main_image) {}

  DecodedSample decode(loading::LoadedBatch& batch, std::size_t number,
                       const ByteConsumer& consume) const;
  /// Adds the image that decode() skipped. `on_device` is the sample as the CUDA decoder left it.
  void add_main_image(loading::LoadedBatch& batch, std::size_t number,
                      const loading::SampleRef& on_device, DecodedSample& outcome) const;

 private:
  [[nodiscard]] std::optional<std::size_t> main_image(const loading::SampleRef& ref) const;
  std::optional<Finding> decode_image(loading::LoadedBatch& batch, std::size_t number,
                                      std::size_t member, const ByteConsumer& consume) const;

  loading::CpuBatchDecoder* on_cpu_;
  DecodeCounts& counts_;
  std::optional<loading::DecodeOptions> options_;
  bool skips_main_image_;
};

}  // namespace shard
