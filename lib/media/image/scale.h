#pragma once

#include "media/image/pixels.h"

namespace shard::image {

/// Makes a plane upright and resamples it to the given extents, with an antialiased bicubic filter.
/// The arithmetic is exact, so every CPU gives the same bytes.
Plane scale(const Plane& plane, Orientation orientation, double across, double down);

/// Resamples a patch's box with an antialiased bilinear filter, as torchvision does.
void scale_to_rgb(const Patch& patch, Size size, bool mirrored, std::span<std::byte> rgb);

}  // namespace shard::image
