// Which part of a picture a batch shows. The rules are torchvision's.
#pragma once

#include "base/rng.h"
#include "media/image/pixels.h"

namespace shard::loading {

struct CropPolicy {
  enum class Kind : std::uint8_t { whole, centre, random };

  Kind kind = Kind::whole;
  image::Size size;
  bool flips = false;              ///< Each picture, with a chance of one half.
  std::uint32_t shorter_side = 0;  ///< For `centre`: what the picture is first scaled to.
  /// For `random`: the ranges of the crop's share of the area, and of its width over its height.
  std::pair<double, double> scale;
  std::pair<double, double> ratio;

  [[nodiscard]] image::CropSpec choose(image::Size picture, Rng rng) const;
};

}  // namespace shard::loading
