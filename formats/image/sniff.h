// ImageFormat: recognises an image format by a file's first bytes, or by a field's extension.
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
  avif,  ///< Decoded only if its component is installed.
  // Recognised, but not decoded:
  heic,
  jpeg_xl,
  jpeg_2000,
  netpbm,
};

std::optional<ImageFormat> sniff_image(std::string_view bytes);

/// The format that a field's extension claims.
std::optional<ImageFormat> image_format_of(std::string_view field);

constexpr bool is_decodable(ImageFormat format) { return format <= ImageFormat::avif; }

/// Such as `JPEG XL`.
std::string_view name_of(ImageFormat format);

/// Finds the first run of at least `least` (16 or more) zero bytes at or after `from`. Moves `from`
/// to its start and returns its length, or 0 if there is none.
std::size_t find_zero_run(std::string_view bytes, std::size_t& from, std::size_t least);

}  // namespace shard
