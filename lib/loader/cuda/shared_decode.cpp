// Hands a batch's JPEGs to nvJPEG, and to the CPU whatever nvJPEG does not take or decode.
#include "loader/cuda/shared_decode.h"

#include <algorithm>

#include "formats/image/sniff.h"

namespace shard::loading {
namespace {

/// A thread decodes on the CPU what nvJPEG refuses it. More would leave the other threads idle.
constexpr std::size_t max_refused_at_once = 8;

}  // namespace

void DecodeTally::add_failures(std::uint64_t images, const std::string& why) {
  const std::scoped_lock lock(mutex_);
  failed_ += images;
  last_failure_ = why;
}

void DecodeTally::write_to(DecoderCounters& counters) const {
  counters.on_gpu = on_gpu;
  counters.on_cpu = on_cpu;
  counters.refused = refused;
  const std::scoped_lock lock(mutex_);
  counters.failed = failed_;
  counters.last_failure = last_failure_;
}

SharedDecode::SharedDecode(SharedDecodeTools tools, std::size_t samples)
    : tools_(std::move(tools)), assembly_(tools_.resources, samples), is_taken_(samples) {}

void SharedDecode::decode(LoadedBatch& batch, std::size_t first, std::size_t count) {
  JpegUnits& units = *tools_.units;
  const bool has_share = tools_.options.gpu_share && units.decoder_count() > 0;
  if (!has_share && next_for_gpu_ < batch.samples.size()) {
    if (JpegUnits::DecoderLoan idle = units.try_take_decoder()) use_gpu(batch, std::move(idle));
  }
  std::size_t gpu_end = 0;
  for (std::size_t i = first; i < first + count; ++i) {
    if (has_share && is_in_gpu_share(batch.samples[i])) {
      gpu_end = i + 1;
    } else if (take(i)) {
      use_cpu(batch, i);
    }
  }
  while (next_for_gpu_ < gpu_end) use_gpu(batch, units.take_decoder());
}

/// Reads only what decoding leaves unchanged, since the sample may be another thread's.
std::optional<std::size_t> SharedDecode::image_of(const SampleRef& ref) const {
  const Chunk& chunk = *ref.chunk;
  chunk.is_read.get();
  if (chunk.faults.contains(ref.sample)) return std::nullopt;
  return find_image(*chunk.catalog, chunk.shard, *chunk.index, ref.sample,
                    tools_.resources->options.image);
}

bool SharedDecode::is_in_gpu_share(const SampleRef& ref) const {
  if (Rng{ref.seed(), 1}.between(0, 1) >= tools_.options.gpu_share) return false;
  const std::optional<std::size_t> member = image_of(ref);
  return member && sniff_image(ref.chunk->content(*member)) == ImageFormat::jpeg;
}

void SharedDecode::use_gpu(LoadedBatch& batch, JpegUnits::DecoderLoan decoder) {
  const gpu::Trace trace("decode on the GPU");
  std::vector<std::size_t> for_cpu;
  const auto [samples, files] = take_jpegs(batch, *decoder, for_cpu);
  std::vector<std::size_t> failed;
  for (std::size_t done = 0; done < files.size();) {
    done += decode_some(batch, *decoder, std::span(samples).subspan(done),
                        std::span(files).subspan(done), failed);
  }
  // With a fixed share, an image's pixels must not depend on the files that were decoded with it.
  if (tools_.options.gpu_share && files.size() > 1) {
    for (const std::size_t sample : std::exchange(failed, {})) {
      const auto at =
          static_cast<std::size_t>(std::ranges::find(samples, sample) - samples.begin());
      decode_some(batch, *decoder, {&sample, 1}, {&files[at], 1}, failed);
    }
  }
  if (!failed.empty()) tools_.tally->add_failures(failed.size(), decoder->last_failure());
  decoder.reset();

  for (const std::size_t sample : samples) {
    if (std::ranges::count(failed, sample) > 0 || !confirm(batch.samples[sample], sample)) {
      for_cpu.push_back(sample);
    } else {
      tools_.cpu->decode_mask_only(batch, sample);
    }
  }
  for (const std::size_t sample : for_cpu) use_cpu(batch, sample);
}

SharedDecode::TakenJpegs SharedDecode::take_jpegs(LoadedBatch& batch, gpu::GpuJpegDecoder& decoder,
                                                  std::vector<std::size_t>& for_cpu) {
  const DeviceOptions& options = tools_.options;
  const std::uint64_t max_pixels = tools_.resources->options.max_pixels;
  TakenJpegs taken;
  std::size_t bytes = 0;
  while (taken.files.size() < decoder.batch_images() && bytes < options.scratch_bytes &&
         for_cpu.size() < max_refused_at_once) {
    const std::size_t i = next_for_gpu_++;
    if (i >= batch.samples.size()) break;
    const SampleRef& ref = batch.samples[i];
    if (options.gpu_share ? !is_in_gpu_share(ref) : is_taken_[i].load()) continue;
    const std::optional<std::size_t> member = image_of(ref);
    if (!member) continue;
    const std::optional<gpu::JpegFile> file =
        screen_for_gpu(ref.chunk->content(*member), max_pixels);
    if (!file || file->aligned_bytes() > options.scratch_bytes || !decoder.accepts(*file)) {
      ++tools_.tally->refused;
      // Without a share, the sample's own task takes it.
      if (options.gpu_share) for_cpu.push_back(i);
    } else if (take(i)) {
      taken.samples.push_back(i);
      taken.files.push_back(*file);
      bytes += file->aligned_bytes();
    }
  }
  return taken;
}

std::size_t SharedDecode::decode_some(LoadedBatch& batch, gpu::GpuJpegDecoder& decoder,
                                      std::span<const std::size_t> samples,
                                      std::span<const gpu::JpegFile> files,
                                      std::vector<std::size_t>& failed) {
  std::size_t count = 0;
  for (std::size_t bytes = 0; count < files.size(); ++count) {
    if ((bytes += files[count].aligned_bytes()) > tools_.options.scratch_bytes) break;
  }
  auto scratch = tools_.units->take_scratch();
  const std::vector<const std::uint8_t*> pixels =
      decoder.decode(files.first(count), scratch->get());
  std::vector<DeviceImage> images;
  for (std::size_t i = 0; i < count; ++i) {
    if (pixels[i] == nullptr) {
      failed.push_back(samples[i]);
      continue;
    }
    SampleRef& ref = batch.samples[samples[i]];
    ref.original_size = {files[i].width, files[i].height};
    ref.crop_spec = tools_.resources->options.crop.choose(ref.original_size, batch.size, ref.rng);
    images.push_back({samples[i], pixels[i]});
  }
  if (!images.empty()) assembly_.add(batch, images, tools_.units->try_keep(scratch));
  return count;
}

/// It comes after decoding, so that no decoder stands idle meanwhile.
bool SharedDecode::confirm(SampleRef& ref, std::size_t sample) {
  const std::size_t member = image_of(ref).value();
  const bool was_validated = ref.chunk->index->image(member).has_value();
  ref.is_from_nvjpeg = was_validated || has_intact_scans(ref.chunk->content(member));
  if (!ref.is_from_nvjpeg) assembly_.withdraw(sample);
  ++(ref.is_from_nvjpeg ? tools_.tally->on_gpu : tools_.tally->refused);
  return ref.is_from_nvjpeg;
}

void SharedDecode::use_cpu(LoadedBatch& batch, std::size_t sample) const {
  if (batch.samples[sample].fault() != nullptr) return;
  tools_.cpu->decode(batch, sample, 1);
  ++tools_.tally->on_cpu;
}

}  // namespace shard::loading
