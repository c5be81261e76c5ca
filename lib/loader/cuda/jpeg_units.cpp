// Decides whether nvJPEG is used, and which files it may try.
#include "loader/cuda/jpeg_units.h"

#include <algorithm>

#include "base/message.h"
#include "base/wording.h"
#include "formats/image/sniff.h"
#include "formats/jpeg/baseline.h"
#include "formats/jpeg/progressive.h"

namespace shard::loading {
namespace {

constexpr std::size_t suspect_zeros = 64;
/// Past this many blocks, images are cropped at once instead of waiting for their batch's kernel.
constexpr std::size_t max_kept_blocks = 8;
/// Each block of 64 pixels takes a bit at least, so a header that claims more is false.
constexpr std::uint64_t max_pixels_per_byte = 256;

/// Grey, 4:4:4, 4:2:2, 4:4:0 or 4:2:0, which every back end takes.
bool has_usual_sampling(std::span<const jpeg::FrameComponent> components) {
  const auto is_single = [](const jpeg::FrameComponent& component) {
    return component.horizontal == 1 && component.vertical == 1;
  };
  if (components.size() == 1) return is_single(components[0]);
  return components[0].horizontal <= 2 && components[0].vertical <= 2 &&
         std::ranges::all_of(components.subspan(1), is_single);
}

}  // namespace

std::optional<gpu::JpegFile> screen_for_gpu(std::string_view file, std::uint64_t max_pixels) {
  if (sniff_image(file) != ImageFormat::jpeg) return std::nullopt;
  const jpeg::Structure structure = jpeg::parse_structure(file);
  const std::uint64_t pixels = std::uint64_t{structure.width} * structure.height;
  const auto has_hole = [](const jpeg::Scan& scan) {
    std::size_t at = 0;
    return find_zero_run(scan.data, at, suspect_zeros) > 0;
  };
  if (!structure.is_complete || !structure.has_end_marker || !structure.is_regular ||
      structure.arithmetic || structure.coding > jpeg::Coding::progressive ||
      !jpeg::is_grey_or_ycbcr(structure) || !has_usual_sampling(structure.components) ||
      structure.scans.size() > jpeg::max_scans || pixels == 0 ||
      pixels > std::min(max_pixels, max_pixels_per_byte * file.size()) ||
      std::ranges::any_of(structure.scans, has_hole)) {
    return std::nullopt;
  }
  file.remove_suffix(structure.trailing.size());  // it may be a second image
  return gpu::JpegFile{file, structure.width, structure.height};
}

bool has_intact_scans(std::string_view file) {
  const jpeg::Structure structure = jpeg::parse_structure(file);
  return jpeg::is_certainly_decodable(structure) ||
         jpeg::is_certainly_decodable_progressive(structure);
}

JpegUnits::JpegUnits(const gpu::Gpu& gpu, const DeviceOptions& options, std::size_t batch_size) {
  std::unique_ptr<gpu::GpuJpegDecoder> first = open_first(gpu, options);
  if (!first) return;
  const std::size_t calls_per_batch = divide_up(batch_size, first->batch_images());
  decoders_.add(std::move(first));
  // All must have the same back end, or an image's pixels would depend on which one took it.
  gpu::JpegTuning tuning = options.jpeg;
  tuning.allows_hardware = status_.uses_hardware;
  for (decoder_count_ = 1; decoder_count_ < options.jpeg_decoders; ++decoder_count_) {
    std::unique_ptr<gpu::GpuJpegDecoder> next = gpu::make_jpeg_decoder(gpu, tuning);
    if (status_.uses_hardware && next->back_end().hardware_cores == 0) break;
    decoders_.add(std::move(next));
  }
  const std::size_t kept = std::min(calls_per_batch + decoder_count_, max_kept_blocks);
  keepable_ = static_cast<std::ptrdiff_t>(kept);
  for (std::size_t i = 0; i < decoder_count_ + kept; ++i)
    scratch_.add(std::make_unique<gpu::DeviceMemory>(gpu::allocate(options.scratch_bytes)));
}

std::unique_ptr<gpu::GpuJpegDecoder> JpegUnits::open_first(const gpu::Gpu& gpu,
                                                           const DeviceOptions& options) {
  status_.description = "the CPU";
  if (options.gpu_share == 0) return nullptr;
  std::unique_ptr<gpu::GpuJpegDecoder> decoder;
  try {
    decoder = gpu::make_jpeg_decoder(gpu, options.jpeg);
  } catch (const Error& error) {
    // The advice after an option is for shardbench.
    std::string why = message_of(error).text;
    why.erase(std::min(why.find(". Pass "), why.size()));
    if (options.gpu_share)
      throw Error(error.kind(), {}, why + ". Pass gpu_decode=0 to decode on the CPU");
    status_.obstacle = "nvJPEG is not used: " + why;
    status_.description += ", because nvJPEG could not start";
    return nullptr;
  }
  const gpu::JpegBackEnd& back_end = decoder->back_end();
  status_.uses_hardware = back_end.hardware_cores > 0;
  if (status_.uses_hardware) {
    status_.description = fmt::format("nvJPEG on the hardware decoder ({})",
                                      counted(back_end.hardware_cores, "core"));
    return decoder;
  }
  const std::string why = "the hardware decoder is not used: " + back_end.why_no_hardware;
  if (back_end.is_hardware_blocked) status_.obstacle = why;
  // nvJPEG's kernels would take time from training, so only an explicit share gets them.
  if (!options.gpu_share) decoder.reset();
  status_.description = (decoder ? "nvJPEG's kernels, because " : "the CPU, because ") + why;
  return decoder;
}

std::shared_ptr<void> JpegUnits::try_keep(LendingPool<gpu::DeviceMemory>::Loan& scratch) {
  if (keepable_-- <= 0) {
    ++keepable_;
    return nullptr;
  }
  return {scratch.release(), [this, give_back = scratch.get_deleter()](gpu::DeviceMemory* block) {
            give_back(block);
            ++keepable_;
          }};
}

}  // namespace shard::loading
