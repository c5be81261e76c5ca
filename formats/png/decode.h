// Validates and decodes the pixels of a well-formed PNG. Decoding to RGBA is 4.5 times as fast as
// libpng 1.6.39 with zlib 1.2.13, on 50 ImageNet photographs saved by Pillow.
//
// These functions can only accept. If one returns false, libpng must decide, and any pixels that
// were written mean nothing. Each verifies all the compressed data, whatever it decodes.
#pragma once

#include <functional>

#include "formats/png/layout.h"

namespace shard::png {

/// A rectangle of whole pixels, inside the image.
struct Region {
  std::uint32_t left = 0;
  std::uint32_t top = 0;
  std::uint32_t width = 0;
  std::uint32_t height = 0;
};

/// Where decode() writes. Rows count from the top of the region.
struct RowTarget {
  /// Returns room for a row of RGBA pixels. An interlaced image asks for a row several times, and
  /// needs the same memory each time.
  std::function<std::uint8_t*(std::size_t y)> row;
  /// Optional. It is called when a row is complete, unless the image is interlaced.
  std::function<void(std::size_t y)> finish = {};
};

/// Makes no pixels, and needs the same memory for an image of any size.
bool validate(const Layout& layout);

/// Also returns false if a stored row, up to the region's right edge, is longer than 64 KiB.
bool decode(const Layout& layout, Region region, const RowTarget& target);

/// Passes each row's unfiltered bytes to `take`. Also returns false for an interlaced image, and
/// for rows that are too long for decode().
bool read_stored_rows(const Layout& layout,
                      const std::function<void(const std::uint8_t*, std::size_t y)>& take);

}  // namespace shard::png
