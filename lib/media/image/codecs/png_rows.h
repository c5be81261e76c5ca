// The pixels of a PNG file whose CRCs have been checked. Each function throws BadImage.
#pragma once

#include <string>
#include <string_view>

#include "media/image/mask.h"

namespace shard::image {

/// Decodes the first frame, to `out` unless that is null.
void read_png_rgba(std::string_view file, Raster* out);

/// Decodes the first frame's samples as they are stored, but with at least one byte for each.
void read_png_samples(std::string_view file, std::uint8_t* out);

/// Decodes the stored values of the first frame, whose pixels have `channels` samples of `bits`.
void read_png_mask(std::string_view file, unsigned channels, unsigned bits, Mask& out);

/// For a file with one sample of up to 8 `bits` for each pixel: its samples, rotated and otherwise
/// unchanged, as the unfiltered rows that IDAT compresses.
std::string rotate_png_indices(std::string_view file, Size size, unsigned bits,
                               Orientation rotation);

}  // namespace shard::image
