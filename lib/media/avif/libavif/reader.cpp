// The AVIF component: a FrameReader on libavif 0.11 or 1.x.
#include <avif/avif.h>

#include <algorithm>
#include <sstream>

#include "base/owned.h"
#include "formats/common/bytes.h"
#include "media/avif/component.h"

namespace shard::avif {
namespace {

using Cause = AvifFailure::Cause;

constexpr const char* too_old = "it needs a newer version of libavif";

std::string_view text_of(const avifRWData& data) {
  return {reinterpret_cast<const char*>(data.data), data.size};
}

/// The rotation is anticlockwise, and comes before the mirroring.
std::uint32_t exif_orientation(const avifImage& image) {
  constexpr std::array<std::array<std::uint32_t, 4>, 3> tags{{
      {1, 8, 3, 6},
      {4, 5, 2, 7},  // top and bottom exchanged
      {2, 7, 4, 5},  // left and right exchanged
  }};
  // The member was renamed in 1.0. Its values have had this meaning since 0.9.2.
  const auto [axis] = image.imir;
  const bool mirrors = (image.transformFlags & AVIF_TRANSFORM_IMIR) != 0;
  const bool rotates = (image.transformFlags & AVIF_TRANSFORM_IROT) != 0;
  return tags.at(mirrors ? 1 + (axis & 1U) : 0).at(rotates ? image.irot.angle & 3U : 0);
}

unsigned half_samples_per_pixel(avifPixelFormat format) {
  if (format == AVIF_PIXEL_FORMAT_YUV400) return 2;
  if (format == AVIF_PIXEL_FORMAT_YUV420) return 3;
  return format == AVIF_PIXEL_FORMAT_YUV422 ? 4 : 6;
}

bool is_unsupported(avifResult result, std::string_view file) {
#if AVIF_VERSION_MAJOR == 0
  constexpr avifResult no_usable_item = AVIF_RESULT_NO_AV1_ITEMS_FOUND;
#else
  constexpr avifResult no_usable_item = AVIF_RESULT_MISSING_IMAGE_ITEM;
#endif
  if (result == no_usable_item) {
    // Damage is the likelier cause, unless there is a derived image or one in another codec.
    const auto has = [&](const char* type) { return file.find(type) != std::string_view::npos; };
    return std::ranges::any_of(std::array{"iovl", "iden", "tmap", "sato", "av02", "hvc1"}, has);
  }
  return result == AVIF_RESULT_NOT_IMPLEMENTED || result == AVIF_RESULT_NO_CODEC_AVAILABLE ||
         result == AVIF_RESULT_UNSUPPORTED_DEPTH || result == AVIF_RESULT_INVALID_FTYP;
}

/// libavif 0.11 takes two valid things for damage: a track of sound, and a last box without a size.
bool needs_newer_libavif(std::string_view file, std::string_view text) {
  const auto has_open_box = [&](const char* type) {
    return file.find(std::string(4, '\0') + type) != std::string_view::npos;
  };
  return AVIF_VERSION_MAJOR == 0 &&
         ((text.starts_with("Track ID") && text.ends_with("[0x0]")) ||
          (text.starts_with("File-level box header") &&
           std::ranges::any_of(std::array{"meta", "moov", "mdat"}, has_open_box)));
}

/// Whether a grid lists its tiles in the order of their ids. `boxes` begins with the box `iref`.
bool has_tiles_in_order(std::string_view boxes) {
  if (boxes.size() < 8) return true;
  const std::size_t id_bytes = boxes[4] == 0 ? 2 : 4;
  for (std::size_t at = 0; (at = boxes.find("dimg", at)) != std::string_view::npos;) {
    std::string_view ids = boxes.substr(std::min(at + 4 + id_bytes, boxes.size()));
    const std::size_t count = big_endian(ids.substr(0, 2));
    ids = ids.substr(std::min<std::size_t>(2, ids.size()), count * id_bytes);
    for (std::size_t i = id_bytes; i < ids.size(); i += id_bytes) {
      if (ids.substr(i, id_bytes) < ids.substr(i - id_bytes, id_bytes)) return false;
    }
    at += 4 + ids.size();
  }
  return true;
}

/// libavif 0.11 gives wrong pixels without an error for tiles that are out of order, for a grid
/// whose tiles have their own alpha, and for a track of depth, which it takes for alpha.
bool is_misread(std::string_view boxes, bool has_alpha) {
  if (AVIF_VERSION_MAJOR > 0) return false;
  const auto has = [&](const char* text) { return boxes.find(text) != std::string_view::npos; };
  const bool names_alpha = has("auxiliary:alpha") || has("auxid:1");
  if (has_alpha ? !names_alpha && has("auxiliary:depth") : names_alpha && has("grid")) return true;
  return !has_tiles_in_order(boxes.substr(std::min(boxes.find("iref"), boxes.size())));
}

/// libavif has one result for most faults in the boxes, so only its text tells them apart.
AvifFailure failure_of(avifResult result, const std::string& text, std::string_view file) {
  if (result == AVIF_RESULT_OUT_OF_MEMORY) throw std::bad_alloc();
  const auto mentions = [&](const char* words) { return text.find(words) != std::string::npos; };
  const bool is_vague = text.empty() || mentions("getNextImage");
  AvifFailure failure(Cause::corrupt, is_vague ? avifResultToString(result) : text);
  if (mentions("dimensions are too large")) {
    failure.cause = Cause::oversized;
    char times = 0;
    std::istringstream(text.substr(text.rfind('[') + 1)) >> failure.width >> times >>
        failure.height;
  } else if (mentions("imageCountLimit")) {
    failure.cause = Cause::too_many_frames;
  } else if (result == AVIF_RESULT_TRUNCATED_DATA || mentions("sizeHint")) {
    failure.cause = Cause::truncated;
  } else if (is_unsupported(result, file) || mentions("unsupported")) {
    failure.cause = Cause::unsupported;
  }
  return failure;
}

class LibavifReader final : public FrameReader {
 public:
  explicit LibavifReader(std::string_view file) : file_(file), decoder_(avifDecoderCreate()) {
    if (!decoder_) throw std::bad_alloc();
    decoder_->maxThreads = 1;
    decoder_->imageDimensionLimit = max_side;
    decoder_->imageCountLimit = max_frames;
    require(avifDecoderSetIOMemory(
        decoder_.get(), reinterpret_cast<const std::uint8_t*>(file.data()), file.size()));
    parse();

    const avifImage& image = *decoder_->image;
    header_.width = image.width;
    header_.height = image.height;
    header_.frames = static_cast<std::uint32_t>(decoder_->imageCount);
    header_.depth = image.depth;
    header_.is_gray = image.yuvFormat == AVIF_PIXEL_FORMAT_YUV400;
    header_.has_alpha = decoder_->alphaPresent != 0;
    header_.half_samples_per_pixel =
        half_samples_per_pixel(image.yuvFormat) + (header_.has_alpha ? 2 : 0);
    header_.orientation = exif_orientation(image);
    header_.profile = text_of(image.icc);
    header_.exif = text_of(image.exif);
    header_.xmp = text_of(image.xmp);
    header_.coded = coded_part();
    const auto boxes_bytes = static_cast<std::size_t>(header_.coded.data() - file.data());
    if (is_misread(file.substr(0, boxes_bytes), header_.has_alpha))
      throw AvifFailure(Cause::unsupported, too_old);
  }

  [[nodiscard]] const AvifHeader& header() const override { return header_; }

  YuvFrame next(std::uint64_t max_coded_pixels) override {
    decoder_->imageSizeLimit = static_cast<std::uint32_t>(
        std::min<std::uint64_t>(max_coded_pixels, decoder_->imageSizeLimit));
    require(avifDecoderNextImage(decoder_.get()));
    const avifImage& image = *decoder_->image;
    YuvFrame frame{.width = image.width,
                   .height = image.height,
                   .depth = image.depth,
                   .halves_columns = image.yuvFormat != AVIF_PIXEL_FORMAT_YUV444,
                   .halves_rows = image.yuvFormat == AVIF_PIXEL_FORMAT_YUV420,
                   .is_full_range = image.yuvRange == AVIF_RANGE_FULL,
                   .is_premultiplied = image.alphaPremultiplied != 0,
                   .matrix = image.matrixCoefficients,
                   .primaries = image.colorPrimaries};
    for (std::size_t i = 0; i < (image.yuvFormat == AVIF_PIXEL_FORMAT_YUV400 ? 1 : 3); ++i)
      frame.channels.at(i) = {image.yuvPlanes[i], image.yuvRowBytes[i]};
    frame.channels[3] = {image.alphaPlane, image.alphaRowBytes};
    return frame;
  }

 private:
  void require(avifResult result) const {
    if (result != AVIF_RESULT_OK) throw failure_of(result, decoder_->diag.error, file_);
  }

  /// Tries again without each check that leaves the pixels intact.
  void parse() {
    constexpr std::string_view strict = "[Strict] ";
    for (avifResult result{}; (result = avifDecoderParse(decoder_.get())) != AVIF_RESULT_OK;) {
      const std::string_view text = decoder_->diag.error;
      if (text.starts_with(strict) && decoder_->strictFlags != AVIF_STRICT_DISABLED) {
        header_.irregularity = text.substr(strict.size());
        decoder_->strictFlags = AVIF_STRICT_DISABLED;
      } else if ((result == AVIF_RESULT_INVALID_EXIF_PAYLOAD || text.starts_with("Exif header")) &&
                 !header_.has_broken_exif) {
        header_.has_broken_exif = true;
        decoder_->ignoreExif = AVIF_TRUE;
      } else if (needs_newer_libavif(file_, text)) {
        throw AvifFailure(Cause::unsupported, too_old);
      } else {
        require(result);
      }
    }
  }

  [[nodiscard]] std::string_view coded_part() const {
    avifExtent first{};
    avifExtent last{};
    require(avifDecoderNthImageMaxExtent(decoder_.get(), 0, &first));
    require(avifDecoderNthImageMaxExtent(decoder_.get(), header_.frames - 1, &last));
    const std::string_view up_to_end = file_.substr(0, last.offset + last.size);
    return up_to_end.substr(std::min(first.offset, up_to_end.size()));
  }

  std::string_view file_;
  Owned<avifDecoder, avifDecoderDestroy> decoder_;
  AvifHeader header_;
};

class LibavifComponent final : public AvifComponent {
 public:
  [[nodiscard]] std::string version() const override {
    return std::string("libavif ") + avifVersion();
  }

  [[nodiscard]] std::unique_ptr<FrameReader> open(std::string_view file) const override {
    return std::make_unique<LibavifReader>(file);
  }
};

}  // namespace
}  // namespace shard::avif

extern "C" const void* shard_avif_of_build(const char* build) {
  static const shard::avif::LibavifComponent libavif;
  const shard::avif::AvifComponent* component = &libavif;
  return std::string_view(build) == SHARD_AVIF_BUILD ? component : nullptr;
}
