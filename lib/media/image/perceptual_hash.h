// What a picture looks like, judged from its upright luma.
#pragma once

#include <shard/images.h>

#include <bit>

#include "media/image/pixels.h"

namespace shard::image {

/// The signs of a picture's 16 by 16 lowest frequencies. A mirror keeps those that are even across,
/// and inverts all the odd ones.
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

/// The size at which a picture is judged: near that at which models see it, and never enlarged.
Size judging_size(Size size);

PictureScores score(const Plane& luma);

/// Nothing for a picture with so little in it that those signs would be noise.
std::optional<PerceptualHash> fingerprint(const Plane& luma);

}  // namespace shard::image
