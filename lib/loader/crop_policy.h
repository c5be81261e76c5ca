// CropPolicy: chooses which part of an image goes into a batch, by torchvision's rules.
#pragma once

#include "base/rng.h"
#include "media/image/pixels.h"

namespace shard::loading {

struct CropPolicy {
  enum class CropMode : std::uint8_t {
    whole,
    centre,
    random,
    cover_centre,  ///< The largest box of the output's aspect ratio, in the middle.
    cover_random,  ///< The same box, anywhere.
    full_size,     ///< The whole image at its own size. `size` is 0 by 0.
  };

  CropMode kind = CropMode::whole;
  image::Size size;
  bool flips = false;              ///< Mirrors each image with probability 0.5.
  std::uint32_t shorter_side = 0;  ///< For `centre`: the shorter side is first scaled to this.
  /// For `random`: the ranges of the crop's fraction of the area, and of its width over its height.
  std::pair<double, double> scale;
  std::pair<double, double> ratio;
  /// If not empty, each batch has one of these in place of `size`.
  std::vector<image::Size> bucket_sizes;
  image::ResizeFilter filter = image::ResizeFilter::bilinear;

  [[nodiscard]] image::Size size_of(std::size_t bucket) const {
    return bucket_sizes.empty() ? size : bucket_sizes[bucket];
  }
  [[nodiscard]] image::Size largest_size() const;
  /// `output` is the size of the batch's images.
  [[nodiscard]] image::CropSpec choose(image::Size original, image::Size output, Rng rng) const;
};

}  // namespace shard::loading
