// JpegDecoder's shortcuts around a full decode. Each returns nothing for a file it cannot handle.
#pragma once

#include <optional>
#include <span>

#include "formats/jpeg/structure.h"
#include "media/image/pixels.h"

namespace shard::image {

/// The largest of 1, 2, 4 and 8 by which DCT scaling can reduce `size` and keep `at_least`.
unsigned dct_reduction(Size size, Size at_least);

/// Decodes a plane for each of `at_least`, reduced as far as that allows, if the file
/// is_certainly_decodable(). libjpeg is slower, and reduces chroma no further than luma.
std::optional<Planes> read_baseline_planes(const jpeg::Structure& structure,
                                           std::span<const Size> at_least);

/// Decodes only the blocks in the crop, with as much DCT scaling as its size allows, and stops
/// below it. The components must be Y, or Y, Cb and Cr.
std::optional<DecodedCrop> read_baseline_crop(const jpeg::Structure& structure,
                                              const CropSpec& crop);

/// The same through libjpeg, for other files. Returns nothing for an unusual sampling, or if
/// libjpeg objects: a full decode will explain why.
std::optional<DecodedCrop> read_jpeg_crop(std::string_view file, const CropSpec& crop);

/// Losslessly rewrites the coefficients as a regular baseline file, rotated by `rotation`. Returns
/// nothing if that would bring a partial block to the top or left edge. Throws BadImage.
std::optional<std::string> transcode_jpeg(std::string_view file, Orientation rotation,
                                          const std::vector<jpeg::Segment>& metadata);

}  // namespace shard::image
