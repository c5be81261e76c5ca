// transform_png_mask(): rotates a PNG and shrinks it by nearest neighbour, without changing a
// value.
#pragma once

#include <string>
#include <string_view>

#include "formats/labels/image_transform.h"

namespace shard::image {

/// Each takes a validated PNG of the size `change.from`. This is what the transform allocates.
std::uint64_t png_mask_work_bytes(std::string_view file, const labels::ImageTransform& change);

/// Keeps the colour type, the depth, the palette and all metadata, but not interlacing. With
/// `drops_tags`, the chunks that may hold an orientation are left out. Throws BadImage.
std::string transform_png_mask(std::string_view file, const labels::ImageTransform& change,
                               bool drops_tags);

}  // namespace shard::image
