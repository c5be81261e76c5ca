// Antialiased image resizing: bicubic for stored images, and bilinear for the loader's crops.
#pragma once

#include <span>

#include "media/image/pixels.h"

namespace shard::image {

/// Makes a plane upright and resamples it to the given extents, with an antialiased bicubic filter.
/// The arithmetic is exact, so every CPU gives the same bytes.
Plane scale(const Plane& plane, Orientation orientation, double exact_width, double exact_height);

/// Resamples a box of each plane to `size` with an antialiased bilinear filter. Samples that the
/// box does not touch are not used. Every CPU gives the same bytes.
Planes scale_boxes(const Planes& planes, std::span<const Box> boxes, Size size, bool mirrored);

}  // namespace shard::image
