// The defaults of ImageDecoder, its pixel limits, and the choice of a decoder by content.
#include "media/image/decoder.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/wording.h"
#include "formats/common/text.h"
#include "media/image/colour.h"
#include "media/image/crop.h"

namespace shard::image {
namespace {

/// An animation's frames may add up to this many times the pixel limit.
constexpr std::uint64_t max_full_frames = 8;
constexpr std::uint32_t extreme_aspect = 20;

/// Formats that Pillow reads, and that are often saved with a wrong extension.
constexpr auto other_formats = std::to_array<std::pair<std::string_view, const char*>>({
    {{"\0\0\1\0", 4}, "a Windows icon"},
    {{"8BPS\0\1", 6}, "a Photoshop file"},
    {"DDS |", "a DDS texture"},
    {"qoif", "QOI"},
    {"Pf\n", "PFM"},
    {"PF\n", "PFM"},
});

/// Recognises what a failed download or copy leaves instead of an image.
IssueCode classify_non_image(std::string_view file) {
  if (file.empty()) return IssueCode::empty_file;
  if (all_zero(as_bytes(file))) return IssueCode::all_zeros;
  if (file.starts_with(std::string_view("\0\5\x16\7", 4))) return IssueCode::apple_double;
  const bool is_drawing = ascii_lower(file.substr(0, 1024)).find("<svg") != std::string::npos;
  if (is_drawing) return IssueCode::not_an_image;
  return find_failed_download(file).value_or(IssueCode::not_an_image);
}

}  // namespace

void ImageInfo::note(IssueCode code, std::string detail) {
  if (!has(code)) issues.push_back({code, std::move(detail)});
}

void ImageInfo::note_metadata(std::string_view exif, std::string_view xmp) {
  if (!exif.empty() && !is_exif_intact(exif)) note(IssueCode::broken_exif);
  const std::optional<Orientation> found = parse_exif(exif);
  note_orientation(found ? *found : parse_xmp(xmp));
}

void ImageInfo::note_orientation(Orientation found) {
  orientation = found;
  if (!orientation.is_upright()) note(IssueCode::orientation, std::to_string(orientation.tag));
}

bool ImageInfo::note_if_range_lost(const Raster& raster) {
  const auto is_dark = [](const Rgba& pixel) {
    return std::max({pixel[0], pixel[1], pixel[2]}) <= 16;
  };
  if (!has(IssueCode::deep_samples) || !std::ranges::all_of(raster.pixels, is_dark)) return false;
  has_lost_range = true;
  note(IssueCode::suspect,
       "its values use at most 1/16 of their range, as in label and depth maps, so converting to 8 "
       "bits would lose them");
  return true;
}

void ImageInfo::note_trailing(std::size_t bytes) {
  if (bytes > 0) note(IssueCode::trailing_bytes, counted(bytes, "byte"));
}

bool ImageInfo::has(IssueCode code) const {
  return std::ranges::find(issues, code, &Issue::code) != issues.end();
}

bool ImageInfo::is_gray_on(Rgba background) const {
  const bool is_tinted = has(IssueCode::transparency) &&
                         (background[0] != background[1] || background[1] != background[2]);
  return has(IssueCode::grayscale) && !is_tinted;
}

void ImageDecoder::count_pixels(Size frame) {
  if (frame.pixels() > max_pixels_) {
    throw BadImage(IssueCode::too_large,
                   message("the header says that the image has {}x{} pixels, more than the limit "
                           "of {}. If the image really is this large, raise <max_pixels>",
                           frame.width, frame.height, with_commas(max_pixels_)));
  }
  pixels_so_far_ += frame.pixels();
  if (pixels_so_far_ / max_full_frames > max_pixels_) {
    throw BadImage(IssueCode::too_large,
                   message("the frames of this image add up to more than {} times the limit of {} "
                           "pixels. To allow this, raise <max_pixels>",
                           max_full_frames, with_commas(max_pixels_)));
  }
}

void ImageDecoder::set_size(Size size) {
  if (size.pixels() == 0) throw BadImage(IssueCode::corrupt, "the width or height is 0");
  count_pixels(size);
  info.size = size;
  if (size.shorter() == 1 || size.longer() / size.shorter() >= extreme_aspect) {
    info.note(IssueCode::extreme_shape, fmt::format("{}x{}", size.width, size.height));
  }
}

std::uint64_t ImageDecoder::planes_bytes(Size /*at_least*/) const {
  // The raster and three planes; later those planes, three scaled ones and two intermediate ones.
  return 8 * round_up(info.size.width, Plane::alignment) *
         round_up(info.size.height, Plane::alignment);
}

Planes ImageDecoder::read_planes(Size /*luma*/, Size /*chroma*/, Rgba background) {
  Raster raster(info.size);
  read(&raster);
  info.note_if_range_lost(raster);
  return to_planes(raster, background, info.is_gray_on(background));
}

void ImageDecoder::read_rgb(std::span<std::byte> rgb) {
  Raster raster(info.size);
  read(&raster);
  info.note_if_range_lost(raster);
  std::byte* out = rgb.data();
  for (const Rgba& pixel : raster.pixels) {
    std::memcpy(out, pixel.data(), 3);
    out += 3;
  }
}

DecodedCrop ImageDecoder::read_crop(const CropSpec& crop) {
  Raster raster(info.size);
  read(&raster);
  info.note_if_range_lost(raster);
  return split_crop(info.size, crop.box, [&](std::uint32_t y) { return raster.row(y); });
}

Mask ImageDecoder::read_mask() {
  Raster raster(info.size);
  read(&raster);
  if (info.has(IssueCode::deep_samples)) {
    throw BadImage(IssueCode::unchecked,
                   fmt::format("{} with more than 8 bits per channel", name_of(info.format)));
  }
  Mask mask(info.size);
  const bool has_alpha = info.has(IssueCode::transparency) && !info.has_palette;
  for (std::size_t y = 0; y < info.size.height; ++y) mask.set_row(y, raster.row(y), has_alpha);
  return mask;
}

std::unique_ptr<ImageDecoder> open_image(std::string_view file, std::uint64_t max_pixels) {
  const std::optional<ImageFormat> format = sniff_image(file);
  if (!format) {
    for (const auto& [signature, name] : other_formats) {
      if (file.starts_with(signature)) throw BadImage(IssueCode::unchecked, name);
    }
    throw BadImage(classify_non_image(file));
  }
  if (!is_decodable(*format)) throw BadImage(IssueCode::unchecked, std::string(name_of(*format)));
  // In the order of ImageFormat.
  constexpr std::array openers{open_jpeg, open_png,  open_webp, open_gif,
                               open_bmp,  open_tiff, open_avif};
  auto decoder = openers.at(static_cast<std::size_t>(*format))(file, max_pixels);
  decoder->info.format = *format;
  return decoder;
}

}  // namespace shard::image
