// The JPEG, PNG and WebP encoders. Each throws BadImage for an image that its format cannot hold.
#pragma once

#include <string>

#include "media/image/pixels.h"

namespace shard::image {

struct ImageTags {
  std::string_view profile;  ///< ICC. Left out if it does not match the pixels.
  Orientation orientation;
};

/// Baseline. Chroma planes have the luma plane's size, or half of it. Pads the planes' edges.
std::string encode_jpeg(const Planes& planes, int quality, const ImageTags& tags);

/// With eight bits, and only the channels asked for.
std::string encode_png(const Raster& raster, bool gray, bool alpha, const ImageTags& tags);

/// Lossless.
std::string encode_webp(const Raster& raster, const ImageTags& tags);

}  // namespace shard::image
