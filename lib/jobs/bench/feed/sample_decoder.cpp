// Implements SampleDecoder: goes through a sample's members, and turns a bad image into a Finding.
#include "jobs/bench/feed/sample_decoder.h"

#include <algorithm>

#include "base/finding_log.h"
#include "formats/media/kind.h"

namespace shard {

DecodedSample SampleDecoder::decode(loading::LoadedBatch& batch, std::size_t number,
                                    const ByteConsumer& consume) const {
  const loading::SampleRef& ref = batch.samples[number];
  const Index& index = *ref.chunk->index;
  const std::optional<std::size_t> main = on_cpu_ != nullptr ? main_image(ref) : std::nullopt;
  if (on_cpu_ != nullptr && !main) counts_.met_no_image = true;
  if (main && count_images(ref) > 1) counts_.add_main_field(index.field(*main));
  const std::size_t skipped = skips_main_image_ ? main.value_or(SIZE_MAX) : SIZE_MAX;

  DecodedSample outcome;
  const ByteConsumer take = [&](Bytes bytes) {
    outcome.link_bytes += bytes.size();
    outcome.decoded_bytes += bytes.size();
    consume(bytes);
  };
  for (const std::size_t member : index.members_of(ref.sample)) {
    if (on_cpu_ == nullptr || !is_image_field(index.field(member))) {
      take(as_bytes(ref.chunk->content(member)));
    } else if (member != skipped) {
      ++counts_.on_cpu;
      if (std::optional<Finding> failure = decode_image(batch, number, member, take))
        return {.failure = std::move(failure)};
    }
  }
  return outcome;
}

void SampleDecoder::add_main_image(loading::LoadedBatch& batch, std::size_t number,
                                   const loading::SampleRef& on_device,
                                   DecodedSample& outcome) const {
  const std::optional<std::size_t> member = main_image(on_device);
  if (!member) return;
  ++counts_.offered_to_gpu;
  ++(on_device.is_from_nvjpeg ? counts_.on_gpu : counts_.on_cpu);
  if (on_device.error) {
    // The Loader's error has neither a code nor a severity, so the image is decoded again.
    outcome = {.failure = decode_image(batch, number, *member, [](Bytes) {
                          }).value_or(as_finding(*on_device.error, "image_corrupt"))};
    return;
  }
  const std::uint64_t pixel_bytes = options_.value().format.bytes(on_device.crop_spec.size);
  outcome.decoded_bytes += pixel_bytes;
  outcome.link_bytes +=
      on_device.is_from_nvjpeg ? on_device.chunk->content(*member).size() : pixel_bytes;
}

std::optional<std::size_t> SampleDecoder::main_image(const loading::SampleRef& ref) const {
  const loading::Chunk& chunk = *ref.chunk;
  return find_image(*chunk.catalog, chunk.shard, *chunk.index, ref.sample, options_.value().image);
}

std::optional<Finding> SampleDecoder::decode_image(loading::LoadedBatch& batch, std::size_t number,
                                                   std::size_t member,
                                                   const ByteConsumer& consume) const {
  const gpu::Trace trace("decode");
  loading::SampleRef& ref = batch.samples[number];
  const std::optional<Issue> issue = ref.chunk->content(member).size() > image::max_file_bytes
                                         ? image::oversized_file()
                                         : on_cpu_->decode_image(batch, number, member);
  if (!issue) consume(options_.value().slots(batch, number).image);
  // Nobody needs a full-size image after this, and batches of them would take most of the memory.
  ref.pixels.reset();
  return issue ? std::optional(issue->at(location_of(ref))) : std::nullopt;
}

std::size_t count_images(const loading::SampleRef& ref) {
  const Index& index = *ref.chunk->index;
  const auto is_image = [&](std::size_t member) { return is_image_field(index.field(member)); };
  return static_cast<std::size_t>(std::ranges::count_if(index.members_of(ref.sample), is_image));
}

Location location_of(const loading::SampleRef& ref) {
  const loading::Chunk& chunk = *ref.chunk;
  return chunk.catalog->shard(chunk.shard)
      .at(chunk.index->start_of(ref.sample), chunk.index->key(ref.sample));
}

}  // namespace shard
