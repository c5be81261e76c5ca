#pragma once

#include <optional>
#include <span>

#include "formats/jpeg/structure.h"
#include "media/image/pixels.h"

namespace shard::image {

/// By how much, of 1, 2, 4 and 8, a picture can be reduced in the DCT and keep `at_least`.
unsigned dct_reduction(Size size, Size at_least);

/// Decodes a plane for each of `at_least`, reduced as far as that allows. Gives nothing unless the
/// file is certainly decodable. libjpeg is slower, and reduces chroma no further than luma.
std::optional<Planes> read_plain_planes(const jpeg::Structure& structure,
                                        std::span<const Size> at_least);

}  // namespace shard::image
