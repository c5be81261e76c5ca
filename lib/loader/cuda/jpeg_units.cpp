// Decides whether nvJPEG is used, and which files it may try.
#include "loader/cuda/jpeg_units.h"

#include <algorithm>

#include "base/message.h"
#include "base/wording.h"
#include "formats/image/sniff.h"
#include "formats/jpeg/structure.h"

namespace shard::loading {
namespace {

constexpr std::size_t suspect_zeros = 64;
/// Past this many blocks, images are cropped at once instead of waiting for their batch's kernel.
constexpr std::size_t max_kept_blocks = 8;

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
      !jpeg::is_grey_or_ycbcr(structure) || pixels == 0 || pixels > max_pixels ||
      std::ranges::any_of(structure.scans, has_hole)) {
    return std::nullopt;
  }
  return gpu::JpegFile{file, structure.width, structure.height};
}

JpegUnits::JpegUnits(const gpu::Gpu& gpu, const DeviceOptions& options, std::size_t batch_size) {
  std::unique_ptr<gpu::GpuJpegDecoder> first = open_first(gpu, options);
  if (!first) return;
  decoder_count_ = options.jpeg_decoders;
  const std::size_t kept =
      std::min(divide_up(batch_size, first->batch_images()) + decoder_count_, max_kept_blocks);
  keepable_ = static_cast<std::ptrdiff_t>(kept);
  decoders_.add(std::move(first));
  for (unsigned i = 1; i < decoder_count_; ++i)
    decoders_.add(gpu::make_jpeg_decoder(gpu, options.jpeg));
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
    if (options.gpu_share) throw;
    const Message why = message_of(error);
    // The advice after an option is for shardbench.
    status_.obstacle = "nvJPEG is not used: " + why.text.substr(0, why.text.find(". Pass "));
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
