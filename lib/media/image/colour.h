// Conversions of whole rasters: to YCbCr, from CMYK, and to upright.
#pragma once

#include <string_view>

#include "media/image/pixels.h"

namespace shard::image {

/// Blends on `background` and converts to full-range YCbCr, or with `gray` to Y alone.
Planes to_planes(const Raster& raster, Rgba background, bool gray);

/// The two steps of to_planes(), for a decoder that makes one row at a time.
Planes make_planes(Size size, bool gray);
void write_planes_row(const Rgba* pixels, Rgba background, const Planes& planes, std::size_t y);

/// Converts a raster that holds C, M, Y and K to sRGB: through `profile` if that is a usable CMYK
/// profile, or else by the naive formula. With `inverted`, 255 means no ink, as in Adobe's JPEGs.
void convert_cmyk(Raster& raster, bool inverted, std::string_view profile);

/// Whether an ICC profile describes that kind of pixels, and so may be embedded with them.
bool profile_matches(std::string_view profile, bool gray);

Raster make_upright(const Raster& raster, Orientation orientation);

}  // namespace shard::image
