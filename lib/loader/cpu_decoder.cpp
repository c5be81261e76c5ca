// Finds each sample's image and mask, decodes them into their slots, and explains failures.
#include "loader/cpu_decoder.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/message.h"
#include "base/wording.h"

namespace shard::loading {
namespace {

/// `subject` is "image" or "mask".
Message explain(const Issue& issue, const std::string& subject) {
  const std::string start = "the " + subject;
  if (issue.code != IssueCode::unchecked)
    return start + " cannot be decoded: " + issue.to_message();
  if (!issue.remedy.empty()) return start + " is " + issue.detail + ", but " + issue.remedy;
  if (subject == "mask") {
    return "the mask is " + issue.detail +
           ", so mask_field= cannot read one number for each pixel. Convert it to a palette or "
           "greyscale PNG, or get its bytes with fields= instead";
  }
  return "the image is " + issue.detail +
         ", which shardpack cannot decode. Omit decode= to get its bytes, or convert the image to "
         "JPEG or PNG first";
}

[[noreturn]] void throw_missing(const SampleRef& ref, const std::string& field) {
  throw Error(
      ErrorKind::data, ref.where(),
      fmt::format("this sample has no {} to decode. Remove such samples with `shardpack "
                  "convert --require {}`",
                  field.empty() ? "image" : field, field.empty() ? "FIELD" : shell_word(field)));
}

void require_usable(const image::Mask& mask, const SampleRef& ref, unsigned value_bytes) {
  const image::Size image = ref.original_size;
  if (!mask.has_aspect_of(image)) {
    throw Error(ErrorKind::data, ref.where(),
                fmt::format("the mask has {}x{} pixels and the image has {}x{}, so they cannot be "
                            "aligned. Rotate or crop one to match the other, or get the mask's "
                            "bytes with fields= instead",
                            mask.size.width, mask.size.height, image.width, image.height));
  }
  // Not a data error, because replacing such samples would drop the highest classes.
  if (value_bytes == 1 && mask.largest() > 255) {
    throw Error(ErrorKind::usage, ref.where(),
                fmt::format("the mask has values up to {}, which do not fit in uint8. Pass "
                            "mask_dtype=\"uint16\"",
                            with_commas(mask.largest())));
  }
}

void keep_data_error(SampleRef& ref, const std::function<void()>& decode) try {
  decode();
} catch (const Error& error) {
  if (error.kind() != ErrorKind::data) throw;
  ref.error = std::make_shared<const Error>(error);
}

}  // namespace

CpuBatchDecoder::CpuBatchDecoder(const DecodeOptions& options, std::uint64_t batch_size,
                                 CpuDecoderMemory memory)
    : options_(options),
      memory_(std::move(memory)),
      buffers_(options.bytes(options.crop.largest_size(), batch_size), memory_.queued_batches,
               options.pins_memory),
      full_size_images_(memory_.full_size_bytes) {}

void CpuBatchDecoder::allocate(LoadedBatch& batch, const Poll& /*poll*/) {
  if (!options_.is_full_size()) batch.buffer = buffers_.take();
}

void CpuBatchDecoder::decode(LoadedBatch& batch, std::size_t first, std::size_t count) {
  for (std::size_t i = first; i < first + count; ++i) {
    if (batch.samples[i].fault() == nullptr)
      keep_data_error(batch.samples[i], [&] { decode_sample(batch, i); });
  }
}

void CpuBatchDecoder::decode_mask_only(LoadedBatch& batch, std::size_t number) {
  if (!options_.has_masks()) return;
  SampleRef& ref = batch.samples[number];
  if (options_.is_full_size()) allocate_full_size(ref);
  keep_data_error(ref, [&] { decode_mask(ref, options_.slots(batch, number).mask); });
}

void CpuBatchDecoder::copy(const LoadedBatch& from, std::size_t source, LoadedBatch& to,
                           std::size_t target) {
  // The copy gets its own memory, since the caller may change either in place.
  if (options_.is_full_size()) allocate_full_size(to.samples[target]);
  const SampleSlots in = options_.slots(from, source);
  const SampleSlots out = options_.slots(to, target);
  std::ranges::copy(in.image, out.image.begin());
  std::ranges::copy(in.mask, out.mask.begin());
}

void CpuBatchDecoder::decode_sample(LoadedBatch& batch, std::size_t number) {
  const SampleRef& ref = batch.samples[number];
  const Chunk& chunk = *ref.chunk;
  const std::optional<std::size_t> member =
      find_image(*chunk.catalog, chunk.shard, *chunk.index, ref.sample, options_.image);
  if (!member) throw_missing(ref, options_.image.field);
  if (const std::optional<Issue> issue = decode_image(batch, number, *member))
    throw make_error(ErrorKind::data, ref.where(), explain(*issue, "image"));
  if (options_.has_masks()) decode_mask(ref, options_.slots(batch, number).mask);
}

std::optional<Issue> CpuBatchDecoder::decode_image(LoadedBatch& batch, std::size_t number,
                                                   std::size_t member) {
  SampleRef& ref = batch.samples[number];
  const std::string_view file = ref.chunk->content(member);
  const auto choose = [&](image::Size original) {
    ref.original_size = original;
    image::CropSpec crop = ref.crop_spec = options_.crop.choose(original, batch.size, ref.rng);
    crop.seek_points = ref.chunk->index->seek_points(member);
    return crop;
  };
  const auto place = [&](image::Size original) {
    const bool mirrored = choose(original).mirrored;
    allocate_full_size(ref);
    return std::pair(options_.slots(batch, number).image, mirrored);
  };
  std::optional<Issue> issue = within_limit(ref, [&] {
    image::ImageProcessor& processor = *memory_.processor;
    if (options_.is_full_size())
      return processor.decode_full_size(file, ref.where(), place, options_.format);
    return processor.decode_crop(file, ref.where(), choose, options_.slots(batch, number).image,
                                 options_.format);
  });
  ref.has_lost_range = issue && issue->code == IssueCode::deep_samples;
  if (ref.has_lost_range) issue.reset();
  return issue;
}

void CpuBatchDecoder::decode_mask(const SampleRef& ref, std::span<std::byte> out) const {
  const std::optional<std::string_view> file = ref.chunk->find(ref.sample, options_.mask_field());
  if (!file) throw_missing(ref, options_.mask_field());
  const auto write = [&](const image::Mask& mask) {
    require_usable(mask, ref, options_.mask_value_bytes);
    mask.write_crop(ref.original_size, ref.crop_spec, out);
  };
  const std::optional<Issue> issue =
      within_limit(ref, [&] { return memory_.processor->decode_mask(*file, ref.where(), write); });
  if (issue) throw make_error(ErrorKind::data, ref.where(), explain(*issue, "mask"));
}

void CpuBatchDecoder::allocate_full_size(SampleRef& ref) {
  ref.pixels.reset();
  ref.pixels = full_size_images_.take(options_.bytes(ref.crop_spec.size, 1));
  if (ref.pixels) return;
  throw make_error(
      ErrorKind::usage, ref.where(),
      message("the full-size images in use need more than the {} that the memory limit of {} "
              "leaves for them. Increase <memory>, or hold fewer or smaller batches",
              byte_size(memory_.full_size_bytes), byte_size(memory_.limit_bytes)));
}

std::optional<Issue> CpuBatchDecoder::within_limit(
    const SampleRef& ref, const std::function<std::optional<Issue>()>& decode) const try {
  return decode();
} catch (const Error& error) {
  // The processor's advice names a size for its own budget, which is only a part of ours.
  const auto names_size = [](const OptionHint& hint) { return !hint.value.empty(); };
  if (std::ranges::none_of(error.options(), names_size)) throw;
  throw make_error(
      ErrorKind::usage, ref.where(),
      message("the image is too large to decode within the memory limit of {}. Increase <memory>",
              byte_size(memory_.limit_bytes)));
}

std::shared_ptr<CpuBatchDecoder> make_cpu_decoder(const DecodeOptions& options,
                                                  const BatchLimits& limits) {
  const std::uint64_t full_size_bytes = options.is_full_size() ? limits.pixel_bytes / 4 * 3 : 0;
  auto processor = std::make_shared<image::ImageProcessor>(
      ImageOptions{.max_pixels = options.max_pixels}, limits.pixel_bytes - full_size_bytes);
  return std::make_shared<CpuBatchDecoder>(
      options, limits.batch_size,
      CpuDecoderMemory{std::move(processor), full_size_bytes, limits.memory_bytes,
                       limits.queued_batches});
}

}  // namespace shard::loading
