#include "media/image/image_processor.h"

#include <fmt/format.h>
#include <png.h>
#include <webp/encode.h>

#include <algorithm>

#include "base/format.h"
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
constexpr std::size_t telling_final_zeros = 64;

/// The work on one opened image.
class ImageOperation {
 public:
  ImageOperation(Decoder& decoder, const ImageOptions& options, MemoryBudget& memory,
                 const Location& where)
      : decoder_(decoder),
        facts_(decoder.info),
        options_(options),
        memory_(memory),
        where_(where),
        turn_(options.orient ? facts_.orientation : Orientation()) {}

  void verify() {
    const auto lease = memory_.lease(decoder_.work_bytes(), where_);
    decoder_.read(nullptr);
  }

  /// Gives nothing if the image may stay as it is, or cannot be made `format`.
  std::optional<std::string> rewrite(ImageFormat format, Size size) {
    const bool resized = size != facts_.size.turned(turn_);
    if (!resized && format == facts_.format) {
      verify();
      if (std::ranges::none_of(facts_.issues, [&](const Issue& issue) { return trips(issue); })) {
        return std::nullopt;
      }
      // Two copies of a JPEG's coefficients.
      const auto lease =
          memory_.lease(format == ImageFormat::jpeg ? 12 * facts_.size.pixels() : 0, where_);
      if (std::optional<std::string> repaired = decoder_.repair(turn_)) return repaired;
    }
    if (format == ImageFormat::jpeg) return to_jpeg(size);
    if (format == ImageFormat::png || format == ImageFormat::webp) return to_lossless(format);
    if (format != facts_.format) verify();
    return std::nullopt;
  }

  std::string to_jpeg(Size size) {
    const Size needed = size.turned(turn_);
    const auto lease = memory_.lease(decoder_.work_bytes() + decoder_.planes_bytes(needed), where_);
    const auto& [red, green, blue] = options_.background;
    const bool fixing = options_.mode == ImageMode::fix;
    const Size halved{(needed.width + 1) / 2, (needed.height + 1) / 2};
    Planes planes = decoder_.read_planes(needed, fixing ? needed : halved, {red, green, blue, 255});
    for (Plane& plane : planes) {
      const double share = &plane == planes.data() || fixing ? 1 : 0.5;
      plane = scale(plane, turn_, share * size.width, share * size.height);
    }
    return encode_jpeg(
        planes, options_.quality.value_or(fixing ? default_fix_quality : default_quality), tags());
  }

  /// `size` is upright.
  Plane to_luma(Size size) {
    const Size needed = size.turned(turn_);
    const auto lease = memory_.lease(decoder_.work_bytes() + decoder_.planes_bytes(needed), where_);
    // On grey, neither a white nor a black shape vanishes with its transparency.
    return scale(decoder_.read_luma(needed, {128, 128, 128, 255}), turn_, size.width, size.height);
  }

  [[nodiscard]] Orientation turn() const { return turn_; }

 private:
  /// A suspect WebP or GIF has nothing that rewriting would mend, but a JPEG has its stray bytes.
  [[nodiscard]] bool trips(const Issue& issue) const {
    if (issue.code == IssueCode::orientation) return options_.orient;
    if (issue.code == IssueCode::suspect) return facts_.format == ImageFormat::jpeg;
    return issue.severity() == Severity::warning && issue.code != IssueCode::wrong_extension;
  }

  /// An orientation that is not applied stays a tag.
  [[nodiscard]] Tags tags() const {
    return {facts_.profile, options_.orient ? Orientation() : facts_.orientation};
  }

  std::optional<std::string> to_lossless(ImageFormat format) {
    const auto lease =
        memory_.lease(decoder_.work_bytes() + (6 * sizeof(Rgba) * facts_.size.pixels()), where_);
    Raster raster(facts_.size);
    decoder_.read(&raster);
    if (facts_.note_if_flattened(raster)) return std::nullopt;
    if (!turn_.is_upright()) raster = make_upright(raster, turn_);
    if (format == ImageFormat::webp) return encode_webp(raster, tags());
    return encode_png(raster, facts_.has(IssueCode::grayscale), facts_.has(IssueCode::transparency),
                      tags());
  }

  Decoder& decoder_;
  ImageInfo& facts_;
  const ImageOptions& options_;
  MemoryBudget& memory_;
  const Location& where_;
  Orientation turn_;
};

/// Zeros to the end of a file explain whatever its decoder stumbled over first.
Issue root_cause(std::string_view file, const Issue& symptom) {
  const std::size_t zeros_from = file.find_last_not_of('\0') + 1;
  const bool is_damage = symptom.code == IssueCode::truncated ||
                         symptom.code == IssueCode::bad_crc || symptom.code == IssueCode::corrupt;
  const auto format = sniff_image(file);
  const bool zeros_are_black = format == ImageFormat::bmp || format == ImageFormat::tiff;
  if (!is_damage || zeros_are_black || file.size() - zeros_from < telling_final_zeros)
    return symptom;
  return {IssueCode::zeroed, grouped(zeros_from)};
}

std::vector<Issue> explain(const BadImage& bad, std::string_view file, std::string_view field) {
  std::vector<Issue> issues{root_cause(file, bad.issue)};
  const std::optional<ImageFormat> format = sniff_image(file);
  if (issues[0].severity() != Severity::error && format && format != image_format_of(field))
    issues.push_back({IssueCode::wrong_extension, std::string(name_of(*format))});
  return issues;
}

/// Sets what the headers tell in `result`.
std::unique_ptr<Decoder> open_as(ImageFormat wanted, std::string_view file,
                                 std::uint64_t max_pixels, ImageResult& result) {
  std::unique_ptr<Decoder> decoder = open_image(file, max_pixels);
  ImageInfo& info = decoder->info;
  result.original = result.stored = info.size;
  result.orientation = info.orientation;
  if (info.format != wanted)
    info.note(IssueCode::wrong_extension, std::string(name_of(info.format)));
  return decoder;
}

}  // namespace

Issue oversized_file() {
  return {IssueCode::too_large,
          "it is past the limit of 1 GiB for an image; pack it with --images trust"};
}

ImageResult ImageProcessor::examine(std::string_view file, std::string_view field,
                                    const Location& where, bool may_rewrite) {
  const bool encoding = may_rewrite && options_.mode == ImageMode::encode;
  const ImageFormat wanted = encoding ? ImageFormat::jpeg : image_format_of(field).value();
  ImageResult result;
  try {
    const std::unique_ptr<Decoder> decoder = open_as(wanted, file, options_.max_pixels, result);
    ImageInfo& info = decoder->info;
    ImageOperation treatment(*decoder, options_, pixel_memory_, where);
    const Size upright = info.size.turned(treatment.turn());
    const Size size = encoding ? fit(upright, options_) : upright;
    if (encoding || (may_rewrite && options_.mode == ImageMode::fix)) {
      result.rewritten = treatment.rewrite(wanted, size);
    } else {
      treatment.verify();
    }

    result.is_jpeg = (result.rewritten ? wanted : info.format) == ImageFormat::jpeg;
    result.issues = std::move(info.issues);
    if (result.rewritten) {
      result.stored = size;
      result.reshaped = size != info.size || !treatment.turn().is_upright();
      // Rewriting hides the doubt from every later check, so it must be told now.
      std::erase_if(result.issues,
                    [](const Issue& issue) { return issue.code != IssueCode::suspect; });
    }
  } catch (const BadImage& bad) {
    result.issues = explain(bad, file, field);
  }
  return result;
}

ImageResult ImageProcessor::look(std::string_view file, std::string_view field,
                                 const Location& where) {
  ImageResult result;
  try {
    const std::unique_ptr<Decoder> decoder =
        open_as(image_format_of(field).value(), file, options_.max_pixels, result);
    ImageOperation treatment(*decoder, options_, pixel_memory_, where);
    result.luma = treatment.to_luma(judging_size(result.original.turned(treatment.turn())));
    result.issues = std::move(decoder->info.issues);
  } catch (const BadImage& bad) {
    result.issues = explain(bad, file, field);
  }
  return result;
}

ImageResult ImageProcessor::measure(std::string_view file) const try {
  ImageResult result;
  open_as(ImageFormat::jpeg, file, options_.max_pixels, result);
  return result;
} catch (const BadImage&) {
  return {};
}

std::string ImageProcessor::thumbnail(std::string_view file, const Location& where,
                                      std::uint32_t side) try {
  const ImageOptions small{.mode = ImageMode::encode, .max_side = side, .quality = 70};
  const std::unique_ptr<Decoder> decoder = open_image(file, options_.max_pixels);
  decoder->info.profile.clear();
  ImageOperation treatment(*decoder, small, pixel_memory_, where);
  return treatment.to_jpeg(fit(decoder->info.size.turned(treatment.turn()), small));
} catch (const BadImage&) {
  return {};
}

std::optional<Issue> ImageProcessor::decode(std::string_view file, const Location& where,
                                            std::span<std::byte> strip, const RgbSink& take) {
  try {
    const std::unique_ptr<Decoder> decoder = open_image(file, options_.max_pixels);
    const auto lease = pixel_memory_.lease(decoder->work_bytes() + decoder->rgb_bytes(), where);
    decoder->read_rgb(strip, take);
    return std::nullopt;
  } catch (const BadImage& bad) {
    return root_cause(file, bad.issue);
  }
}

std::optional<Issue> ImageProcessor::render(std::string_view file, const Location& where,
                                            const std::function<View(Size)>& choose,
                                            std::span<std::byte> rgb) {
  try {
    const std::unique_ptr<Decoder> decoder = open_image(file, options_.max_pixels);
    const Size size = decoder->info.size;
    const auto lease =
        pixel_memory_.lease(decoder->work_bytes() + (2 * sizeof(Rgba) * size.pixels()), where);
    const View view = choose(size);
    scale_to_rgb(decoder->read_patch(view), view.size, view.mirrored, rgb);
    return std::nullopt;
  } catch (const BadImage& bad) {
    return root_cause(file, bad.issue);
  }
}

Size fit(Size size, const ImageOptions& options) {
  // The factor is kept as a fraction, so that the side it comes from is met exactly.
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
