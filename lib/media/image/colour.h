#pragma once

#include <string_view>

#include "media/image/pixels.h"

namespace shard::image {

/// Blends on `background` and converts to full-range YCbCr, or with `gray` to Y alone.
Planes to_planes(const Raster& raster, Rgba background, bool gray);

/// Turns a raster that holds C, M, Y and K into sRGB: through `profile` if that is a usable CMYK
/// one, and else by the plain formula. With `inverted`, 255 stands for no ink, as in Adobe's JPEGs.
void convert_cmyk(Raster& raster, bool inverted, std::string_view profile);

/// Whether an ICC profile describes that kind of pixels, and so may be embedded with them.
bool profile_suits(std::string_view profile, bool gray);

Raster make_upright(const Raster& raster, Orientation orientation);

}  // namespace shard::image
