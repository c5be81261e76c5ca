// Made-up fingerprints.
#pragma once

#include <algorithm>

#include "core/dice.h"
#include "image/likeness.h"

namespace shard::test {

inline image::Fingerprint random_print(Dice& dice) {
  return {{dice.next(), dice.next()}, {dice.next(), dice.next()}};
}

/// With so many bits changed in each half, and mirrored every other time.
inline image::Fingerprint disturbed(image::Fingerprint print, int bits, Dice& dice) {
  for (image::Fingerprint::Bits* half : {&print.even, &print.odd}) {
    image::Fingerprint::Bits flips{};
    while (std::popcount(flips[0]) + std::popcount(flips[1]) < bits)
      flips.at(dice.below(2)) |= std::uint64_t{1} << dice.below(64);
    *half = {(*half)[0] ^ flips[0], (*half)[1] ^ flips[1]};
  }
  if (dice.below(2) == 0) print.odd = {~print.odd[0], ~print.odd[1]};
  return print;
}

}  // namespace shard::test
