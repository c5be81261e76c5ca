// DecodeSet: a few megabytes of samples in memory, for choosing a decoder and timing it alone.
#pragma once

#include "loader/batch.h"
#include "reader/scan/scan_settings.h"

namespace shard {

struct HeldImage {
  std::string field;
  std::string file;
  std::optional<IndexedImage> indexed;  ///< With the seek points that speed up a crop.
};

struct HeldSample {
  std::size_t shard = 0;  ///< Its position in the ShardSet.
  std::string key;
  std::uint64_t stored_bytes = 0;  ///< With its other members, headers and padding.
  std::vector<HeldImage> images;
};

struct DecodeSet {
  std::vector<HeldSample> samples;
  bool has_images = false;
  bool has_decodable_images = false;  ///< Some formats are recognised, but have no decoder.
};

/// Whether a manifest of these shards lists an image field.
bool lists_images(const ShardSet& set);

/// Takes the first samples of a few shards, spread over the set. Throws Error.
DecodeSet take_decode_set(const Job& job, const ScanSettings& scan, const ShardSet& set);

/// A copy of `sample` as a Loader would hand it to its decoder. `catalog` names it in errors.
loading::SampleRef as_loaded(const HeldSample& sample, std::shared_ptr<const Catalog> catalog);

}  // namespace shard
