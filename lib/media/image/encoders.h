// Each throws BadImage for a picture that its format cannot hold.
#pragma once

#include <string>

#include "media/image/pixels.h"

namespace shard::image {

struct Tags {
  std::string_view profile;  ///< Left out if it does not suit the pixels.
  Orientation orientation;
};

/// Baseline. Chroma planes have the extents of the first, or half of them. Their edges are padded.
std::string encode_jpeg(const Planes& planes, int quality, const Tags& tags);

/// With eight bits, and only the channels asked for.
std::string encode_png(const Raster& raster, bool gray, bool alpha, const Tags& tags);

/// Lossless.
std::string encode_webp(const Raster& raster, const Tags& tags);

}  // namespace shard::image
