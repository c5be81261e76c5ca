// CpuBatchDecoder: decodes, crops and resizes images on the CPU, straight into the batch's memory.
#pragma once

#include "loader/batch_buffer.h"
#include "loader/batch_decoder.h"
#include "loader/image_memory.h"
#include "media/image/image_processor.h"

namespace shard::loading {

struct CpuDecoderMemory {
  /// Holds the budget for the images that are being decoded. Decoders may share it.
  std::shared_ptr<image::ImageProcessor> processor;
  std::uint64_t full_size_bytes = 0;  ///< For the full-size images of all batches that are held.
  std::uint64_t limit_bytes = 0;      ///< The user's whole limit, which errors name.
  std::size_t queued_batches = 1;     ///< Allocated, but not yet handed over.
};

class CpuBatchDecoder : public BatchDecoder {
 public:
  CpuBatchDecoder(const DecodeOptions& options, std::uint64_t batch_size, CpuDecoderMemory memory);

  [[nodiscard]] std::size_t samples_per_task() const override { return 4; }
  void allocate(LoadedBatch& batch, const Poll& poll) override;
  void decode(LoadedBatch& batch, std::size_t first, std::size_t count) override;
  void copy(const LoadedBatch& from, std::size_t source, LoadedBatch& to,
            std::size_t target) override;
  [[nodiscard]] DecoderCounters counters() const override {
    return {.has_pinned = buffers_.has_pinned()};
  }

  /// Decodes any `member` of the sample as its image, replacing an earlier one. Returns the issue
  /// if the data is bad, and throws Error if memory is short.
  std::optional<Issue> decode_image(LoadedBatch& batch, std::size_t number, std::size_t member);
  /// Like decode(), for a sample whose image was decoded elsewhere and has its crop.
  void decode_mask_only(LoadedBatch& batch, std::size_t number);

 private:
  void decode_sample(LoadedBatch& batch, std::size_t number);
  void decode_mask(const SampleRef& ref, std::span<std::byte> out) const;
  void allocate_full_size(SampleRef& ref);
  /// Calls the processor, and restates its errors about memory.
  std::optional<Issue> within_limit(const SampleRef& ref,
                                    const std::function<std::optional<Issue>()>& decode) const;

  DecodeOptions options_;
  CpuDecoderMemory memory_;
  BatchBuffers buffers_;
  ImageMemory full_size_images_;
};

std::shared_ptr<CpuBatchDecoder> make_cpu_decoder(const DecodeOptions& options,
                                                  const BatchLimits& limits);

}  // namespace shard::loading
