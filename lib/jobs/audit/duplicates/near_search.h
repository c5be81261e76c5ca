#pragma once

#include <span>

#include "base/threads/job.h"
#include "media/image/perceptual_hash.h"

namespace shard::audit {

struct Neighbours {
  /// For each print, the first one that is near it: itself, if no earlier one is.
  std::vector<std::uint32_t> first;
  /// Prints without a neighbour, for which most of the search was cut short.
  std::uint64_t crowded = 0;
};

/// What the prints and the search among them take on one thread.
std::uint64_t near_search_bytes(std::uint64_t prints);

/// Time grows in step with the prints, however alike they are, and the result does not depend on
/// threads. Pairs that differ in many bits may be missed; docs/audit.md has the odds.
Neighbours find_neighbours(Job& job, std::span<const image::PerceptualHash> prints,
                           unsigned max_bits, std::uint64_t memory_bytes);

}  // namespace shard::audit
