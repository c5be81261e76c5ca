#pragma once

#include <optional>

#include "formats/jpeg/structure.h"
#include "media/image/pixels.h"

namespace shard::image {

/// Writes a JPEG's coefficients into a regular baseline file, turned by `turn`, with no pixel
/// changed. Gives nothing if turning would bring a partial block to the top or left edge. Throws
/// BadImage.
std::optional<std::string> transcode_jpeg(std::string_view file, Orientation turn,
                                          const std::vector<jpeg::Segment>& metadata);

}  // namespace shard::image
