// Implements SampleDecoder: nvJPEG gets the JPEGs that look intact, and the CPU all other images.
#include "jobs/bench/run/sample_decoder.h"

#include <algorithm>

#include "formats/image/sniff.h"
#include "formats/jpeg/structure.h"

namespace shard {
namespace {

/// A batch is then one photograph, or a few thumbnails.
constexpr std::uint64_t cpu_batch_bytes = 16 << 10;
/// nvJPEG moves Huffman decoding to the GPU only for more than 50 images.
constexpr std::uint64_t gpu_batch_bytes = 8 << 20;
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

SampleDecoder::SampleDecoder(image::ImageProcessor& processor, DecodeCounts& counts,
                             const gpu::Gpu* gpu)
    : processor_(processor), counts_(counts) {
  if (gpu == nullptr) return;
  on_gpu_ = gpu::make_jpeg_decoder(*gpu);
  if (on_gpu_->uses_hardware()) counts_.on_hardware = true;
}

std::uint64_t SampleDecoder::batch_bytes() const {
  return on_gpu_ ? gpu_batch_bytes : cpu_batch_bytes;
}

void SampleDecoder::begin(std::span<const HeldSample> batch) {
  if (!on_gpu_) return;
  const gpu::Trace trace("decode on the GPU");
  done_on_gpu_.clear();
  std::vector<std::string_view> files;
  std::vector<std::pair<const HeldMember*, std::uint64_t>> members;
  for (const HeldSample& sample : batch) {
    for (const HeldMember& member : sample.members) {
      if (!member.is_image) continue;
      if (const auto bytes = size_for_gpu(member.payload, processor_.max_pixels())) {
        files.emplace_back(member.payload);
        members.emplace_back(&member, *bytes);
      }
    }
  }
  const std::vector<bool> decoded = on_gpu_->decode(files);
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (decoded[i]) done_on_gpu_.insert(members[i]);
  }
  counts_.on_gpu += done_on_gpu_.size();
}

DecodedSample SampleDecoder::finish(const HeldSample& sample, const ByteConsumer& consume) {
  DecodedSample outcome;
  const ByteConsumer take_pixels = [&](Bytes pixels) {
    outcome.link_bytes += pixels.size();
    outcome.decoded_bytes += pixels.size();
    consume(pixels);
  };
  for (const HeldMember& member : sample.members) {
    if (!member.is_image) {
      outcome.link_bytes += member.size;
      outcome.decoded_bytes += member.size;
      consume(as_bytes(member.payload));
    } else if (const auto done = done_on_gpu_.find(&member); done != done_on_gpu_.end()) {
      outcome.link_bytes += member.size;
      outcome.decoded_bytes += done->second;
    } else {
      const gpu::Trace trace("decode");
      ++counts_.on_cpu;
      const Location where = sample.where();
      const std::optional<Issue> issue =
          member.size > image::max_file_bytes
              ? image::oversized_file()
              : processor_.decode_rgb(member.payload, where, strip_.span(), take_pixels);
      if (issue) return {.failure = issue->at(where)};
    }
  }
  return outcome;
}

}  // namespace shard
