#pragma once

#include "image/pixels.h"

namespace shard::image {

/// Makes a plane upright and resamples it to the given extents, with an antialiased bicubic filter.
/// The arithmetic is exact, so every CPU gives the same bytes.
Plane scale(const Plane& plane, Orientation orientation, double across, double down);

}  // namespace shard::image
