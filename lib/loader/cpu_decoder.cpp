// CpuBatchDecoder: decodes, crops and resizes images on the CPU, straight into the batch's buffer.
#include <fmt/format.h>

#include <algorithm>

#include "base/message.h"
#include "base/wording.h"
#include "loader/batch_buffer.h"
#include "loader/batch_decoder.h"
#include "media/image/image_processor.h"

namespace shard::loading {
namespace {

Message explain(const Issue& issue) {
  if (issue.code != IssueCode::unchecked)
    return "the image cannot be decoded: " + issue.to_message();
  if (!issue.remedy.empty()) return "the image is " + issue.detail + ", but " + issue.remedy;
  return "the image is " + issue.detail +
         ", which shardpack cannot decode. Omit decode= to get its bytes, or convert the image to "
         "JPEG or PNG first";
}

std::span<std::byte> image_slot(const LoadedBatch& batch, std::size_t number) {
  const std::size_t bytes = 3 * batch.size.pixels();
  return batch.buffer->span().subspan(number * bytes, bytes);
}

class CpuBatchDecoder final : public BatchDecoder {
 public:
  CpuBatchDecoder(const DecodeOptions& options, std::uint64_t batch_size, std::uint64_t pixel_bytes,
                  std::uint64_t memory_bytes)
      : options_(options),
        memory_bytes_(memory_bytes),
        buffers_(batch_size * options.sample_bytes(), options.pins_memory),
        processor_({.max_pixels = options.max_pixels}, pixel_bytes) {}

  [[nodiscard]] std::size_t samples_per_task() const override { return 4; }
  void allocate(LoadedBatch& batch) override { batch.buffer = buffers_.take(); }

  void decode(LoadedBatch& batch, std::size_t first, std::size_t count) override {
    for (std::size_t i = first; i < first + count; ++i) {
      SampleRef& ref = batch.samples[i];
      try {
        if (ref.fault() == nullptr) decode_sample(ref, batch.size, image_slot(batch, i));
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::data) throw;
        ref.error = std::make_shared<const Error>(error);
      }
    }
  }

  void copy(const LoadedBatch& from, std::size_t source, LoadedBatch& to,
            std::size_t target) override {
    std::ranges::copy(image_slot(from, source), image_slot(to, target).begin());
  }

  [[nodiscard]] DecoderCounters counters() const override {
    return {buffers_.has_pinned(), buffers_.seconds_awaiting_gpu()};
  }

 private:
  [[nodiscard]] std::size_t image_member(const SampleRef& ref) const {
    const Chunk& chunk = *ref.chunk;
    const std::optional<std::size_t> member =
        find_image(*chunk.catalog, chunk.shard, *chunk.index, ref.sample, options_.image);
    if (member) return *member;
    throw Error(ErrorKind::data, ref.where(),
                fmt::format("this sample has no {} to decode. Remove such samples with `shardpack "
                            "convert --require FIELD`",
                            options_.image.field.empty() ? "image" : options_.image.field));
  }

  void decode_sample(SampleRef& ref, image::Size size, std::span<std::byte> rgb) {
    const Location where = ref.where();
    const std::size_t member = image_member(ref);
    const auto choose = [&](image::Size original) {
      ref.original_size = original;
      image::CropSpec crop = ref.crop_spec = options_.crop.choose(original, size, ref.rng);
      crop.seek_points = ref.chunk->index->seek_points(member);
      return crop;
    };
    std::optional<Issue> issue;
    try {
      issue = processor_.decode_crop(ref.chunk->content(member), where, choose, rgb);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::usage) throw;
      // The processor's advice names a size for its own budget, which is only a part of ours.
      throw make_error(
          ErrorKind::usage, where,
          message(
              "the image is too large to decode within the memory limit of {}. Increase <memory>",
              byte_size(memory_bytes_)));
    }
    ref.has_lost_range = issue && issue->code == IssueCode::deep_samples;
    if (issue && !ref.has_lost_range) throw make_error(ErrorKind::data, where, explain(*issue));
  }

  DecodeOptions options_;
  std::uint64_t memory_bytes_;
  BatchBuffers buffers_;
  image::ImageProcessor processor_;
};

}  // namespace

std::shared_ptr<BatchDecoder> make_cpu_decoder(const DecodeOptions& options,
                                               std::uint64_t batch_size, std::uint64_t pixel_bytes,
                                               std::uint64_t memory_bytes) {
  return std::make_shared<CpuBatchDecoder>(options, batch_size, pixel_bytes, memory_bytes);
}

}  // namespace shard::loading
