// HeldSample: a sample copied out of the read buffers, to be decoded later or on another thread.
#pragma once

#include "jobs/bench/run/fault_tracker.h"

namespace shard {

struct HeldMember {
  bool is_image = false;
  std::uint64_t size = 0;
  std::string payload;  ///< Empty unless hold_samples() kept it.
};

struct HeldSample {
  std::shared_ptr<ShardPass> pass;
  std::string key;
  std::uint64_t offset = 0;
  std::uint64_t stored_bytes = 0;  ///< With headers and padding.
  std::vector<HeldMember> members;

  [[nodiscard]] Location where() const { return pass->shard.at(offset, key); }
  [[nodiscard]] std::uint64_t memory_bytes() const;
};

/// Appends each intact sample to `held`, which must outlive the consumer. Keeps the payloads of
/// images, or of all members with `every_payload`. A payload over `memory_bytes` throws Error.
SampleConsumer hold_samples(const std::shared_ptr<ShardPass>& pass, bool every_payload,
                            std::uint64_t memory_bytes, std::vector<HeldSample>& held);

/// A few megabytes of samples in memory, for choosing a decoder and timing it alone.
struct DecodeSet {
  std::vector<HeldSample> samples;
  bool has_images = false;
  bool has_decodable_images = false;  ///< Some formats are recognised, but have no decoder.
};

/// Whether a manifest of these shards lists an image field.
bool lists_images(const ShardSet& set);

/// Takes the first samples of a few shards, spread over the set. Throws Error.
DecodeSet take_decode_set(const Job& job, const ScanSettings& scan, const ShardSet& set);

}  // namespace shard
