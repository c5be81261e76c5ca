// to_rgba(): converts a decoded AVIF frame to 8-bit RGBA.
//
// It replaces avifImageYUVToRGB(), whose pixels depend on whether libavif was built with libyuv.
// On 4:2:0 photographs, it is 20 times as fast as libavif 0.11 without libyuv, which conda-forge's
// build lacks. libyuv is 1.6 times as fast again, but its values are off by up to 14.
#pragma once

#include "media/avif/component.h"
#include "media/image/pixels.h"

namespace shard::avif {

/// Whether to_rgba() knows the frame's colour matrix.
bool is_convertible(const YuvFrame& frame);

/// `out` has the frame's size. Chroma is enlarged bilinearly. No transfer function is applied.
void to_rgba(const YuvFrame& frame, image::Raster& out);

}  // namespace shard::avif
