// Random perceptual hashes, for tests and benchmarks of the near-duplicate search.
#pragma once

#include "base/rng.h"
#include "media/image/perceptual_hash.h"

namespace shard::test {

inline image::PerceptualHash random_hash(Rng& rng) {
  return {{rng.next(), rng.next()}, {rng.next(), rng.next()}};
}

/// Changes `bits` bits in each half, and mirrors the hash half of the time.
inline image::PerceptualHash perturbed(image::PerceptualHash hash, int bits, Rng& rng) {
  for (image::PerceptualHash::Bits* half : {&hash.even, &hash.odd}) {
    image::PerceptualHash::Bits flips{};
    while (std::popcount(flips[0]) + std::popcount(flips[1]) < bits)
      flips.at(rng.below(2)) |= std::uint64_t{1} << rng.below(64);
    *half = {(*half)[0] ^ flips[0], (*half)[1] ^ flips[1]};
  }
  if (rng.below(2) == 0) hash.odd = {~hash.odd[0], ~hash.odd[1]};
  return hash;
}

}  // namespace shard::test
