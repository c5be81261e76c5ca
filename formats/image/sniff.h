// What a file is, by its first bytes.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "formats/common/bytes.h"

namespace shard {

enum class ImageFormat : std::uint8_t {
  jpeg,
  png,
  webp,
  gif,
  bmp,
  tiff,
  // Recognised, but not decoded:
  avif,
  heic,
  jpeg_xl,
  jpeg_2000,
  netpbm,
};

std::optional<ImageFormat> sniff_image(std::string_view bytes);

/// The format that a field's name claims. The extension alone decides whether a member is an image.
std::optional<ImageFormat> image_format_of(std::string_view field);

constexpr bool is_decodable(ImageFormat format) { return format <= ImageFormat::tiff; }

/// Such as `JPEG XL`.
std::string_view name_of(ImageFormat format);

/// The length of the first run of at least `least` zero bytes from `from` on, which is moved to its
/// start; 0 if there is none. `least` must be 16 or more.
std::size_t find_zero_run(std::string_view bytes, std::size_t& from, std::size_t least);

}  // namespace shard
