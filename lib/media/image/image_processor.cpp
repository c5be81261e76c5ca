// Decides for each image whether to verify, repair or re-encode it, and explains failures.
#include "media/image/image_processor.h"

#include <fmt/format.h>
#include <png.h>
#include <webp/encode.h>

#include <algorithm>

#include "base/wording.h"
#include "formats/common/crc32c.h"
#include "media/image/codecs/png_mask.h"
#include "media/image/colour.h"
#include "media/image/decoder.h"
#include "media/image/jpeg/libjpeg.h"
#include "media/image/perceptual_hash.h"
#include "media/image/scale.h"

namespace shard::image {
namespace {

constexpr int default_quality = 90;
/// `fix` is not asked to save space, so it also keeps full chroma.
constexpr int default_fix_quality = 95;
constexpr std::size_t min_zeroed_tail_bytes = 64;

/// The operations on one opened image. Each leases its memory first.
struct ImageOperation {
  ImageDecoder& decoder;
  const ImageOptions& options;
  MemoryBudget& memory;
  const Location& where;
  ImageInfo& info = decoder.info;
  Orientation rotation = options.orient ? info.orientation : Orientation();
  bool lost_palette = false;
  bool wants_seek_points = false;
  std::string seek_points{};

  void verify() {
    const auto lease = memory.lease(decoder.work_bytes(), where);
    if (wants_seek_points) {
      seek_points = decoder.read_seek_points();
    } else {
      decoder.read(nullptr);
    }
  }

  /// Returns nothing if the image can stay as it is, or cannot be converted to `format`.
  std::optional<std::string> rewrite(ImageFormat format, Size size) {
    if (size == upright_size() && format == info.format) {
      verify();
      if (std::ranges::none_of(info.issues, [&](const Issue& issue) { return needs_fix(issue); }))
        return std::nullopt;
      // Two copies of a JPEG's coefficients, or three of a PNG's palette indices.
      const std::uint64_t pixel_bytes = format == ImageFormat::jpeg ? 12 : rotates() ? 3 : 0;
      const auto lease = memory.lease(pixel_bytes * info.size.pixels(), where);
      if (std::optional<std::string> repaired = decoder.repair(rotation)) return repaired;
    }
    if (format == ImageFormat::jpeg) return to_jpeg(size);
    if (format == ImageFormat::png || format == ImageFormat::webp) return to_lossless(format);
    if (format != info.format) verify();
    return std::nullopt;
  }

  std::string to_jpeg(Size size) {
    const Size needed = size.rotated(rotation);
    const auto lease = memory.lease(decoder.work_bytes() + decoder.planes_bytes(needed), where);
    const auto& [red, green, blue] = options.background;
    const bool fixing = options.mode == ImageMode::fix;
    const Size halved{(needed.width + 1) / 2, (needed.height + 1) / 2};
    Planes planes = decoder.read_planes(needed, fixing ? needed : halved, {red, green, blue, 255});
    for (Plane& plane : planes) {
      const double share = &plane == planes.data() || fixing ? 1 : 0.5;
      plane = scale(plane, rotation, share * size.width, share * size.height);
    }
    return encode_jpeg(
        planes, options.quality.value_or(fixing ? default_fix_quality : default_quality), tags());
  }

  /// `size` is upright.
  Plane to_luma(Size size) {
    const Size needed = size.rotated(rotation);
    const auto lease = memory.lease(decoder.work_bytes() + decoder.planes_bytes(needed), where);
    // On grey, neither a white nor a black shape vanishes with its transparency.
    return scale(decoder.read_luma(needed, {128, 128, 128, 255}), rotation, size.width,
                 size.height);
  }

  [[nodiscard]] Size upright_size() const { return info.size.rotated(rotation); }
  [[nodiscard]] bool rotates() const { return !rotation.is_upright(); }

  /// Rewriting cannot fix a suspect WebP or GIF, but it does remove a JPEG's stray bytes.
  [[nodiscard]] bool needs_fix(const Issue& issue) const {
    if (issue.code == IssueCode::orientation) return options.orient;
    if (issue.code == IssueCode::suspect) return info.format == ImageFormat::jpeg;
    return issue.is_fixable() && issue.code != IssueCode::wrong_extension;
  }

  /// After rewriting: what the file held besides the colours of one 8-bit image.
  [[nodiscard]] std::vector<std::string> dropped() const {
    std::vector<std::string> parts;
    if (info.has(IssueCode::animated)) parts.emplace_back("all frames except the first");
    if (info.has(IssueCode::deep_samples))
      parts.emplace_back("the precision beyond 8 bits per channel");
    if (info.extra_bands > 0) parts.emplace_back("the fourth band");
    if (lost_palette) parts.emplace_back("the palette indices");
    return parts;
  }

  /// An orientation that is not applied stays a tag.
  [[nodiscard]] ImageTags tags() const {
    return {info.profile, options.orient ? Orientation() : info.orientation};
  }

  std::optional<std::string> to_lossless(ImageFormat format) {
    const auto lease =
        memory.lease(decoder.work_bytes() + (6 * sizeof(Rgba) * info.size.pixels()), where);
    Raster raster(info.size);
    decoder.read(&raster);
    if (info.note_if_range_lost(raster)) return std::nullopt;
    if (rotates()) raster = make_upright(raster, rotation);
    lost_palette = info.has_palette;
    if (format == ImageFormat::webp) return encode_webp(raster, tags());
    return encode_png(raster, info.has(IssueCode::grayscale), info.has(IssueCode::transparency),
                      tags());
  }
};

std::vector<Issue> explain(const BadImage& bad, std::string_view file, std::string_view field) {
  std::vector<Issue> issues{root_cause(file, bad.issue)};
  const std::optional<ImageFormat> format = sniff_image(file);
  if (issues[0].severity() != Severity::error && format && format != image_format_of(field))
    issues.push_back({IssueCode::wrong_extension, std::string(name_of(*format))});
  return issues;
}

/// For an image that cannot be decoded, or not into a JPEG, although the options ask for that.
void note_unprocessed(const Issue& unchecked, std::string_view file, std::string_view field,
                      const ImageOptions& options, MediaResult& result) {
  const Message& kind = unchecked.detail;
  const std::string advice =
      unchecked.remedy.empty() ? "Convert it with another tool first" : unchecked.remedy;
  result.is_jpeg = sniff_image(file) == ImageFormat::jpeg;
  const bool is_unfiltered =
      (options.min_side || options.max_aspect) && result.original.pixels() == 0;
  if (options.mode == ImageMode::encode) {
    if (!result.is_jpeg && image_format_of(field) == ImageFormat::jpeg) {
      result.issues = {{IssueCode::unsupported, kind, unchecked.remedy}};
      return;
    }
    result.issues.push_back(
        {IssueCode::not_processed, kind +
                                       ", so it was stored unchanged, without resizing or "
                                       "encoding. " +
                                       advice});
  } else if (is_unfiltered) {
    result.issues.push_back(
        {IssueCode::not_processed,
         kind + message(", so its size is unknown, and <min_side> and <max_aspect> were not "
                        "applied to it. {}",
                        advice)});
  }
}

/// Opens the image, and copies what its headers say to `result`.
std::unique_ptr<ImageDecoder> open_as(ImageFormat wanted, std::string_view file,
                                      std::uint64_t max_pixels, MediaResult& result) {
  std::unique_ptr<ImageDecoder> decoder = open_image(file, max_pixels);
  ImageInfo& info = decoder->info;
  result.original = result.stored = info.size;
  result.orientation = info.orientation;
  if (info.format != wanted)
    info.note(IssueCode::wrong_extension, std::string(name_of(info.format)));
  return decoder;
}

}  // namespace

Issue root_cause(std::string_view file, const Issue& symptom) {
  const std::size_t zeros_from = file.find_last_not_of('\0') + 1;
  const bool is_damage = symptom.code == IssueCode::truncated ||
                         symptom.code == IssueCode::bad_crc || symptom.code == IssueCode::corrupt;
  const auto format = sniff_image(file);
  const bool zeros_are_black = format == ImageFormat::bmp || format == ImageFormat::tiff;
  if (!is_damage || zeros_are_black || file.size() - zeros_from < min_zeroed_tail_bytes)
    return symptom;
  return {IssueCode::zeroed, with_commas(zeros_from)};
}

Issue oversized_file() {
  return {IssueCode::too_large, message("the file is larger than the limit of 1 GiB for an image. "
                                        "To pack it without validation, pass <images trust>")};
}

MediaResult ImageProcessor::process(std::string_view file, std::string_view field,
                                    const Location& where, bool may_rewrite) {
  const bool encoding = may_rewrite && options_.mode == ImageMode::encode;
  const ImageFormat wanted = encoding ? ImageFormat::jpeg : image_format_of(field).value();
  MediaResult result{.is_avif = sniff_image(file) == ImageFormat::avif};
  try {
    const auto decoder = open_as(wanted, file, options_.max_pixels, result);
    ImageInfo& info = decoder->info;
    ImageOperation operation{*decoder, options_, pixel_memory_, where};
    operation.wants_seek_points = may_rewrite;
    const Size upright = operation.upright_size();
    const Size size = encoding ? fit(upright, options_) : upright;
    if (encoding || (may_rewrite && options_.mode == ImageMode::fix)) {
      result.rewritten = operation.rewrite(wanted, size);
    } else {
      operation.verify();
    }

    result.is_jpeg = (result.rewritten ? wanted : info.format) == ImageFormat::jpeg;
    result.issues = info.issues;
    if (!result.rewritten && !operation.seek_points.empty()) {
      put(result.seek_points, crc32c(as_bytes(file)));
      result.seek_points += operation.seek_points;
    }
    if (result.rewritten) {
      result.stored = size;
      result.resized = size != upright;
      result.rotated = operation.rotates();
      // Rewriting hides the suspicion from every later check, so it must be reported now.
      std::erase_if(result.issues,
                    [](const Issue& issue) { return issue.code != IssueCode::suspect; });
      if (const std::vector<std::string> parts = operation.dropped(); !parts.empty()) {
        result.issues.push_back(
            {IssueCode::data_dropped,
             message(
                 "{}. To keep the file unchanged, pack it with <images check> and without resizing",
                 joined(parts, " and "))});
      }
    }
  } catch (const BadImage& bad) {
    result.issues = explain(bad, file, field);
    if (may_rewrite && bad.issue.code == IssueCode::unchecked)
      note_unprocessed(bad.issue, file, field, options_, result);
  }
  return result;
}

std::optional<Issue> ImageProcessor::transform_mask(std::string_view file, const Location& where,
                                                    const labels::ImageTransform& change,
                                                    MediaResult& result) try {
  const bool drops_tags = !result.orientation.is_upright() && !change.rotation.is_upright();
  const auto lease = pixel_memory_.lease(png_mask_work_bytes(file, change), where);
  result.rewritten = transform_png_mask(file, change, drops_tags);
  result.stored = {change.to.width, change.to.height};
  std::erase_if(result.issues, [&](const Issue& issue) {
    return issue.code == IssueCode::missing_end_marker || issue.code == IssueCode::odd_header ||
           (issue.code == IssueCode::orientation && drops_tags);
  });
  return std::nullopt;
} catch (const BadImage& bad) {
  return root_cause(file, bad.issue);
}

MediaResult ImageProcessor::decode_luma(std::string_view file, std::string_view field,
                                        const Location& where) {
  MediaResult result;
  try {
    const auto decoder = open_as(image_format_of(field).value(), file, options_.max_pixels, result);
    ImageOperation operation{*decoder, options_, pixel_memory_, where};
    result.luma = operation.to_luma(analysis_size(operation.upright_size()));
    result.issues = std::move(decoder->info.issues);
  } catch (const BadImage& bad) {
    result.issues = explain(bad, file, field);
  }
  return result;
}

MediaResult ImageProcessor::read_header(std::string_view file) const try {
  MediaResult result;
  open_as(ImageFormat::jpeg, file, options_.max_pixels, result);
  return result;
} catch (const BadImage&) {
  return {};
}

std::string ImageProcessor::thumbnail(std::string_view file, const Location& where,
                                      std::uint32_t side, bool is_upright) try {
  const ImageOptions small{.mode = ImageMode::encode, .max_side = side, .quality = 70};
  const auto decoder = open_image(file, options_.max_pixels);
  decoder->info.profile.clear();
  if (!is_upright) decoder->info.orientation = {};
  ImageOperation operation{*decoder, small, pixel_memory_, where};
  return operation.to_jpeg(fit(operation.upright_size(), small));
} catch (const BadImage&) {
  return {};
}

Size stored_size(std::string_view file) try {
  return open_image(file, std::uint64_t{1} << 40)->info.size;
} catch (const BadImage&) {
  return {};
}

Size fit(Size size, const ImageOptions& options) {
  // The factor is kept as a fraction, so that the limiting side comes out exact.
  std::uint64_t to = 1;
  std::uint64_t from = 1;
  for (const auto& [limit, side] :
       {std::pair(options.resize, size.shorter()), std::pair(options.max_side, size.longer())}) {
    if (limit && *limit * from < to * side) {
      to = *limit;
      from = side;
    }
  }
  const auto scaled = [&](std::uint32_t side) {
    return static_cast<std::uint32_t>(
        std::max<std::uint64_t>(((side * to) + (from / 2)) / from, 1));
  };
  return {scaled(size.width), scaled(size.height)};
}

std::string codec_versions() {
  constexpr int jpeg = LIBJPEG_TURBO_VERSION_NUMBER;
  const int webp = WebPGetEncoderVersion();
  return fmt::format("libjpeg-turbo {}.{}.{}, libpng {}, libwebp {}.{}.{}", jpeg / 1'000'000,
                     jpeg / 1000 % 1000, jpeg % 1000, png_get_libpng_ver(nullptr), webp >> 16,
                     (webp >> 8) & 255, webp & 255);
}

}  // namespace shard::image
