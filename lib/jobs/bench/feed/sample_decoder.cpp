// Implements SampleDecoder: nvJPEG gets the JPEGs that look intact, and the CPU all other images.
#include "jobs/bench/feed/sample_decoder.h"

#include <algorithm>

#include "formats/image/sniff.h"
#include "formats/jpeg/structure.h"
#include "formats/media/kind.h"

namespace shard {
namespace {

/// Samples that are only copied take so little time that small tasks would mostly wait for the GPU.
constexpr std::size_t samples_per_copying_task = 16;
constexpr std::size_t suspect_zeros = 64;

/// The decoded size of a file, if nvJPEG may decode it. nvJPEG accepts much damage silently, so any
/// file that shows a sign of damage goes to libjpeg, which reports it.
std::optional<std::uint64_t> size_for_gpu(std::string_view file, std::uint64_t max_pixels) {
  if (sniff_image(file) != ImageFormat::jpeg) return std::nullopt;
  const jpeg::Structure structure = jpeg::parse_structure(file);
  const std::uint64_t pixels = std::uint64_t{structure.width} * structure.height;
  const auto has_hole = [](const jpeg::Scan& scan) {
    std::size_t at = 0;
    return find_zero_run(scan.data, at, suspect_zeros) > 0;
  };
  const std::size_t channels = structure.components.size();
  if (!structure.is_complete || !structure.has_end_marker || (channels != 1 && channels != 3) ||
      pixels > max_pixels || std::ranges::any_of(structure.scans, has_hole)) {
    return std::nullopt;
  }
  return 3 * pixels;
}

}  // namespace

SampleDecoder::SampleDecoder(loading::CpuBatchDecoder* on_cpu, DecodeCounts& counts,
                             const gpu::Gpu* gpu, std::optional<loading::DecodeOptions> options)
    : on_cpu_(on_cpu), counts_(counts), options_(std::move(options)) {
  if (gpu == nullptr) return;
  on_gpu_ = gpu::make_jpeg_decoder(*gpu);
  if (on_gpu_->back_end().hardware_cores > 0) counts_.on_hardware = true;
}

std::size_t SampleDecoder::samples_per_task() const {
  if (on_gpu_) return samples_per_gpu_task;
  return on_cpu_ != nullptr ? on_cpu_->samples_per_task() : samples_per_copying_task;
}

void SampleDecoder::begin(std::span<const loading::SampleRef> samples) {
  if (!on_gpu_) return;
  const gpu::Trace trace("decode on the GPU");
  done_on_gpu_.clear();
  std::vector<std::string_view> files;
  std::vector<std::uint64_t> sizes;
  for (const loading::SampleRef& ref : samples) {
    if (ref.fault() != nullptr) continue;
    for (const std::size_t member : ref.chunk->index->members_of(ref.sample)) {
      if (!is_image_field(ref.chunk->index->field(member))) continue;
      const std::string_view file = ref.chunk->content(member);
      if (const auto bytes = size_for_gpu(file, options_->max_pixels)) {
        files.push_back(file);
        sizes.push_back(*bytes);
      }
    }
  }
  const std::vector<bool> decoded(files.size());
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (decoded[i]) done_on_gpu_.emplace(files[i].data(), sizes[i]);
  }
  counts_.on_gpu += done_on_gpu_.size();
}

DecodedSample SampleDecoder::finish(loading::LoadedBatch& batch, std::size_t number,
                                    const ByteConsumer& consume) {
  loading::SampleRef& ref = batch.samples[number];
  const Index& index = *ref.chunk->index;
  if (on_cpu_ != nullptr) note_images(ref);
  DecodedSample outcome;
  const auto take = [&](Bytes bytes) {
    outcome.link_bytes += bytes.size();
    outcome.decoded_bytes += bytes.size();
    consume(bytes);
  };
  for (const std::size_t member : index.members_of(ref.sample)) {
    const std::string_view content = ref.chunk->content(member);
    if (on_cpu_ == nullptr || !is_image_field(index.field(member))) {
      take(as_bytes(content));
    } else if (const auto done = done_on_gpu_.find(content.data()); done != done_on_gpu_.end()) {
      outcome.link_bytes += content.size();
      outcome.decoded_bytes += done->second;
    } else {
      const gpu::Trace trace("decode");
      ++counts_.on_cpu;
      const std::optional<Issue> issue = content.size() > image::max_file_bytes
                                             ? image::oversized_file()
                                             : on_cpu_->decode_image(batch, number, member);
      if (!issue) take(options_->slots(batch, number).image);
      // Nobody needs a full-size image after this, and batches of them would take most of the
      // memory.
      ref.pixels.reset();
      if (issue) return {.failure = issue->at(location_of(ref))};
    }
  }
  return outcome;
}

void SampleDecoder::note_images(const loading::SampleRef& ref) {
  const Index& index = *ref.chunk->index;
  std::size_t images = 0;
  std::string_view main;
  for (const std::size_t member : index.members_of(ref.sample)) {
    const std::string_view field = index.field(member);
    if (!is_image_field(field)) continue;
    if (images++ == 0 || (is_primary_media_field(field) && !is_primary_media_field(main)))
      main = field;
  }
  if (images == 0) counts_.met_no_image = true;
  if (images > 1) counts_.add_main_field(main);
}

Location location_of(const loading::SampleRef& ref) {
  const loading::Chunk& chunk = *ref.chunk;
  return chunk.catalog->shard(chunk.shard)
      .at(chunk.index->start_of(ref.sample), chunk.index->key(ref.sample));
}

}  // namespace shard
