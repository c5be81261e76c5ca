// Mask: an image whose pixels are numbers, such as classes, which must never be blended or scaled.
#pragma once

#include <span>

#include "media/image/pixels.h"

namespace shard::image {

struct Mask {
  explicit Mask(Size of) : size(of), values(of.pixels()) {}

  [[nodiscard]] std::uint16_t* row(std::size_t y) { return values.data() + (y * size.width); }
  /// Sets a row to the grey levels of `pixels`. Throws BadImage if any is coloured, or if
  /// `has_alpha` and any is not opaque.
  void set_row(std::size_t y, const Rgba* pixels, bool has_alpha);

  [[nodiscard]] std::uint16_t largest() const;
  /// Whether this is the shape of an `image`, at any scale and to within a pixel.
  [[nodiscard]] bool has_aspect_of(Size image) const;

  /// Writes what the `crop` of an `image` shows of its mask, with the values that Pillow's NEAREST
  /// picks. `out` has one or two bytes for each pixel, and the values must fit them.
  void write_crop(Size image, const CropSpec& crop, std::span<std::byte> out) const;

  Size size;
  std::vector<std::uint16_t> values;
};

/// The value of a pixel that is stored as grey or RGB `samples`, either perhaps followed by alpha.
/// Throws BadImage if the pixel is coloured, or if its alpha is not `opaque`.
std::uint32_t mask_value(std::span<const std::uint32_t> samples, std::uint32_t opaque);

}  // namespace shard::image
