#pragma once

#include <optional>
#include <string_view>

#include "media/image/pixels.h"

namespace shard::image {

/// Transforms only the blocks in the view, scaled in the DCT as far as its size allows, and stops
/// below it. Gives nothing if libjpeg objects, for a full decoding to explain.
std::optional<Patch> read_jpeg_patch(std::string_view file, const View& view);

}  // namespace shard::image
