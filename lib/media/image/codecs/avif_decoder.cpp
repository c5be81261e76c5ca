// The AVIF decoder, on the component that it loads when it meets the first AVIF file.
#include <fmt/format.h>

#include "base/component.h"
#include "base/wording.h"
#include "formats/media/mp4_boxes.h"
#include "media/avif/yuv.h"
#include "media/image/decoder.h"
#include "media/image/image_processor.h"

namespace shard::image {
namespace {

/// A disk sector, as for WebP.
constexpr std::size_t min_suspect_avif_zeros = 512;
/// dav1d's state for one stream. The first takes about four times as much.
constexpr std::uint64_t av1_stream_bytes = 512 << 10;

const OpenedComponent& avif_component() {
  static const OpenedComponent opened =
      open_installed_component("libshard_avif.so", avif::entry_point_name, SHARD_AVIF_BUILD);
  return opened;
}

const avif::AvifComponent* avif_interface() {
  return static_cast<const avif::AvifComponent*>(avif_component().interface);
}

[[noreturn]] void throw_missing_avif() {
  const std::string& error = avif_component().load_error;
  BadImage missing(IssueCode::unchecked, "AVIF");
  missing.issue.remedy = fmt::format(
      "AVIF support is not installed ({}). Install libavif (libavif-dev on Debian and Ubuntu) and "
      "build shardpack again, or use shardpack's Python wheel",
      error.empty() ? "libshard_avif.so is from another build of shardpack" : error);
  throw BadImage(missing);
}

/// The number of AV1 streams at most. A grid has one for each tile, and alpha has its own.
std::uint64_t count_av1_streams(std::string_view file) {
  std::uint64_t count = 0;
  for (std::size_t at = 0; (at = file.find("av01", at)) != std::string_view::npos; ++at) ++count;
  return count;
}

class AvifDecoder final : public ImageDecoder {
 public:
  AvifDecoder(std::string_view file, std::uint64_t max_pixels)
      : ImageDecoder(max_pixels), file_(file) {
    if (avif_interface() == nullptr) throw_missing_avif();
    try {
      reader_ = avif_interface()->open(file);
    } catch (const avif::AvifFailure& failure) {
      fail(failure);
    }
    header_ = reader_->header();
    set_size({header_.width, header_.height});
    for (std::uint32_t frame = 1; frame < header_.frames; ++frame) count_pixels(info.size);
    if (header_.frames > 1) info.note(IssueCode::animated);
    if (header_.depth > 8) info.note(IssueCode::deep_samples, std::to_string(header_.depth));
    if (header_.is_gray) info.note(IssueCode::grayscale);
    if (header_.has_alpha) info.note(IssueCode::transparency);
    if (!header_.irregularity.empty()) info.note(IssueCode::odd_header, header_.irregularity);
    if (is_cut()) info.note(IssueCode::odd_header, "a box that ends after the end of the file");
    // AV1 has no checksum, and often decodes zeros without complaint.
    if (std::size_t at = 0; find_zero_run(header_.coded, at, min_suspect_avif_zeros) > 0) {
      info.note(
          IssueCode::suspect,
          "the image data contains a long run of zeros, which is typical of a lost disk sector");
    }
    take_metadata();
    // The decoder keeps a frame, its copy with film grain, and a scaled copy or a grid's canvas.
    // A sequence adds up to eight reference frames.
    const std::uint64_t frame_bytes = round_up(header_.width, 128) * round_up(header_.height, 128) *
                                      header_.half_samples_per_pixel / (header_.depth > 8 ? 1 : 2);
    work_bytes_ = ((header_.frames > 1 ? 12 : 3) * frame_bytes) +
                  ((count_av1_streams(file) + 4) * av1_stream_bytes);
  }

  [[nodiscard]] std::uint64_t work_bytes() const override { return work_bytes_; }

  void read(Raster* out) override {
    // A tile of a grid may be larger than the image.
    const std::uint64_t max_coded_pixels = (2 * info.size.pixels()) + (1 << 20);
    try {
      if (!reader_) reader_ = avif_interface()->open(file_);
      // Its frames must be freed before the caller's lease on their memory ends.
      const std::unique_ptr<avif::FrameReader> reader = std::move(reader_);
      take_first_frame(reader->next(max_coded_pixels), out);
      for (std::uint32_t frame = 1; frame < header_.frames; ++frame) reader->next(max_coded_pixels);
    } catch (const avif::AvifFailure& failure) {
      fail(failure);
    }
  }

 private:
  [[nodiscard]] bool is_cut() const { return recording::has_cut_box(file_); }

  /// As for Pillow, the boxes irot and imir overrule EXIF even if they are absent, but not XMP.
  void take_metadata() {
    info.profile = header_.profile;
    if (header_.has_broken_exif || (!header_.exif.empty() && !is_exif_intact(header_.exif)))
      info.note(IssueCode::broken_exif);
    const bool is_stated = header_.orientation != 1 || parse_exif(header_.exif);
    info.note_orientation(is_stated ? Orientation{header_.orientation} : parse_xmp(header_.xmp));
  }

  void take_first_frame(const avif::YuvFrame& frame, Raster* out) const {
    if (Size{frame.width, frame.height} != info.size)
      throw BadImage(IssueCode::corrupt, "the frame does not have the size that the header states");
    if (!avif::is_convertible(frame)) {
      throw BadImage(IssueCode::unchecked,
                     fmt::format("an AVIF with the colour matrix {}", frame.matrix));
    }
    if (out != nullptr) avif::to_rgba(frame, *out);
  }

  [[noreturn]] void fail(const avif::AvifFailure& failure) {
    using enum avif::AvifFailure::Cause;
    if (failure.cause == truncated || is_cut()) throw BadImage(IssueCode::truncated);
    if (failure.cause == corrupt) throw BadImage(IssueCode::corrupt, failure.detail);
    if (failure.cause == too_many_frames) {
      throw BadImage(IssueCode::too_large,
                     fmt::format("the image has more than the limit of {} frames. Convert it to a "
                                 "video, or remove it",
                                 with_commas(avif::max_frames)));
    }
    const Size size{failure.width, failure.height};
    if (size.longer() > avif::max_side) {
      throw BadImage(
          IssueCode::too_large,
          fmt::format("the header says that the image has {}x{} pixels, but a side of an "
                      "AVIF can have {} at most. Download or copy it again",
                      size.width, size.height, with_commas(avif::max_side)));
    }
    if (failure.cause == oversized) count_pixels(size);
    throw BadImage(IssueCode::unchecked,
                   fmt::format("an unusual kind of AVIF ({})", failure.detail));
  }

  std::string_view file_;
  std::unique_ptr<avif::FrameReader> reader_;  ///< Null after read().
  avif::AvifHeader header_;                    ///< Its views are for the constructor only.
  std::uint64_t work_bytes_ = 0;
};

}  // namespace

std::unique_ptr<ImageDecoder> open_avif(std::string_view file, std::uint64_t max_pixels) {
  return std::make_unique<AvifDecoder>(file, max_pixels);
}

std::string avif_decoder_version() {
  return avif_interface() != nullptr ? avif_interface()->version() : no_avif_decoder;
}

}  // namespace shard::image
