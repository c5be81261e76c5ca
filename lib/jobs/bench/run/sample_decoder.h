#pragma once

#include "base/memory/buffer.h"
#include "gpu/gpu.h"
#include "jobs/bench/run/held_sample.h"
#include "media/image/image_processor.h"

namespace shard {

/// What decoders have done, over all runs.
struct DecodeCounts {
  std::atomic<std::uint64_t> on_gpu = 0;
  std::atomic<std::uint64_t> on_cpu = 0;
  std::atomic<bool> on_hardware = false;
};

/// Decodes images to full-size RGB, on a GPU where that can be done and otherwise here. For one
/// thread.
class SampleDecoder {
 public:
  /// Takes what has yet to cross the link: pixels decoded here, and members that are no images.
  using Sink = std::function<void(Bytes)>;

  struct Outcome {
    std::uint64_t link_bytes = 0;  ///< With the files that the GPU's decoder has taken across.
    std::uint64_t decoded_bytes = 0;
    std::optional<Finding> failure;
  };

  /// `gpu` may be null. The other arguments must outlive it.
  SampleDecoder(image::ImageProcessor& processor, DecodeCounts& counts, const gpu::Gpu* gpu);

  /// How many bytes of samples make a batch.
  [[nodiscard]] std::uint64_t batch_bytes() const;

  /// Does the GPU's part of a batch. finish() must then get each of its samples in turn.
  void begin(std::span<const HeldSample> batch);
  Outcome finish(const HeldSample& sample, const Sink& sink);

 private:
  image::ImageProcessor& processor_;
  DecodeCounts& counts_;
  std::unique_ptr<gpu::GpuJpegDecoder> on_gpu_;
  std::map<const HeldMember*, std::uint64_t> done_on_gpu_;  ///< With their decoded sizes.
  Buffer strip_{image::rgb_strip_bytes};
};

}  // namespace shard
