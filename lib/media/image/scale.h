// Antialiased image resizing: bicubic for stored images, and bilinear for the loader's crops.
#pragma once

#include "media/image/pixels.h"

namespace shard::image {

/// Makes a plane upright and resamples it to the given extents, with an antialiased bicubic filter.
/// The arithmetic is exact, so every CPU gives the same bytes.
Plane scale(const Plane& plane, Orientation orientation, double exact_width, double exact_height);

/// Resamples a crop's box with an antialiased bilinear filter, as torchvision does.
void scale_to_rgb(const DecodedCrop& decoded, Size size, bool mirrored, std::span<std::byte> rgb);

}  // namespace shard::image
