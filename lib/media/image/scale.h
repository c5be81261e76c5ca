// Antialiased image resizing: bicubic for stored images, and also bilinear for the loader's crops.
#pragma once

#include "media/image/pixels.h"

namespace shard::image {

/// Makes a plane upright and resamples it to the given extents, with an antialiased bicubic filter.
/// The arithmetic is exact, so every CPU gives the same bytes.
Plane scale(const Plane& plane, Orientation orientation, double exact_width, double exact_height);

/// Resamples each plane of a crop to `size` with an antialiased filter. Samples that its
/// box does not touch are not used. Every CPU gives the same bytes.
Planes scale_crop(const DecodedCrop& crop, Size size, bool mirrored, ResizeFilter filter);

}  // namespace shard::image
