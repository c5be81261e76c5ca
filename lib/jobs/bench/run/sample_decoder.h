// SampleDecoder: decodes a sample's images to full-size RGB, on a GPU if it can, else on the CPU.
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

  [[nodiscard]] std::uint64_t total() const { return on_gpu + on_cpu; }
};

struct DecodedSample {
  std::uint64_t link_bytes = 0;  ///< Including the files that nvJPEG copied to the GPU.
  std::uint64_t decoded_bytes = 0;
  std::optional<Finding> failure;
};

/// For one thread.
class SampleDecoder {
 public:
  /// Takes what must still go to the GPU: pixels decoded on the CPU, and members other than images.
  using ByteConsumer = std::function<void(Bytes)>;

  /// `gpu` may be null. The other arguments must outlive the decoder.
  SampleDecoder(image::ImageProcessor& processor, DecodeCounts& counts, const gpu::Gpu* gpu);

  /// How many bytes of samples make a batch.
  [[nodiscard]] std::uint64_t batch_bytes() const;

  /// Does the GPU's part of a batch. finish() must then get each of its samples in turn.
  void begin(std::span<const HeldSample> batch);
  DecodedSample finish(const HeldSample& sample, const ByteConsumer& consume);

 private:
  image::ImageProcessor& processor_;
  DecodeCounts& counts_;
  std::unique_ptr<gpu::GpuJpegDecoder> on_gpu_;
  std::map<const HeldMember*, std::uint64_t> done_on_gpu_;  ///< With their decoded sizes.
  Buffer strip_{image::rgb_strip_bytes};
};

}  // namespace shard
