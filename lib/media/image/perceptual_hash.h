// PerceptualHash and the quality scores, both computed from an image's upright luma plane.
#pragma once

#include <shard/images.h>

#include <bit>

#include "media/image/pixels.h"

namespace shard::image {

/// The signs of an image's 16 by 16 lowest frequencies. Mirroring keeps the signs of the even
/// horizontal frequencies, and inverts those of the odd ones.
struct PerceptualHash {
  using Bits = std::array<std::uint64_t, 2>;

  Bits even{};
  Bits odd{};

  /// The bits that differ, in whichever half has more. A mirror image has the distance 0.
  [[nodiscard]] unsigned distance(const PerceptualHash& other) const {
    const auto differing = [](const Bits& a, const Bits& b) {
      return static_cast<unsigned>(std::popcount(a[0] ^ b[0]) + std::popcount(a[1] ^ b[1]));
    };
    const unsigned in_odd = differing(odd, other.odd);
    return std::max(differing(even, other.even), std::min(in_odd, 128 - in_odd));
  }
};

/// The size at which an image is scored and hashed: near what models see, and never enlarged.
Size analysis_size(Size size);

PictureScores score(const Plane& luma);

/// Nothing for an image with so little detail that the signs would be noise.
std::optional<PerceptualHash> perceptual_hash(const Plane& luma);

}  // namespace shard::image
