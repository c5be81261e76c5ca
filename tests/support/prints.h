// Made-up fingerprints.
#pragma once

#include <algorithm>

#include "base/rng.h"
#include "media/image/perceptual_hash.h"

namespace shard::test {

inline image::PerceptualHash random_print(Rng& rng) {
  return {{rng.next(), rng.next()}, {rng.next(), rng.next()}};
}

/// With so many bits changed in each half, and mirrored every other time.
inline image::PerceptualHash disturbed(image::PerceptualHash print, int bits, Rng& rng) {
  for (image::PerceptualHash::Bits* half : {&print.even, &print.odd}) {
    image::PerceptualHash::Bits flips{};
    while (std::popcount(flips[0]) + std::popcount(flips[1]) < bits)
      flips.at(rng.below(2)) |= std::uint64_t{1} << rng.below(64);
    *half = {(*half)[0] ^ flips[0], (*half)[1] ^ flips[1]};
  }
  if (rng.below(2) == 0) print.odd = {~print.odd[0], ~print.odd[1]};
  return print;
}

}  // namespace shard::test
