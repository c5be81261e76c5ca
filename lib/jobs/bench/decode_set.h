#pragma once

#include "jobs/bench/run/held_sample.h"
#include "reader/scan/shard_scanner.h"

namespace shard {

/// Some megabytes of samples in memory, with their images, for timing the decoder alone.
struct DecodeSet {
  std::vector<HeldSample> samples;
  std::uint64_t images = 0;
  std::uint64_t decodable_images = 0;  ///< Not in a format that we only recognise.
};

/// Whether a manifest of these shards has a field for images.
bool lists_images(const ShardSet& set);

/// Takes the first samples of a few shards, spread over the set. Throws Error.
DecodeSet take_excerpt(Job& job, const ScanSettings& shape, const ShardSet& set);

}  // namespace shard
