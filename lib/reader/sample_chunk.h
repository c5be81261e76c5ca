// SampleChunk: consecutive samples of one shard, which a ShardReader reads together and verifies.
#pragma once

#include <shard/error.h>

#include <algorithm>
#include <map>
#include <memory>

#include "formats/index/index.h"
#include "formats/manifest/manifest.h"

namespace shard {

struct SampleChunk {
  std::size_t first = 0;  ///< Samples and members are numbered as in the index.
  std::size_t count = 0;
  std::shared_ptr<const Index> index;

  // Set by reading.
  std::shared_ptr<std::byte[]> memory;
  std::uint64_t offset = 0;             ///< Where in the shard `memory` starts.
  std::map<std::size_t, Error> faults;  ///< By sample. The calls below are for intact samples only.

  [[nodiscard]] std::string_view content(std::size_t member) const {
    const Extent extent = index->extent(member);
    return index->decoded_value(member).value_or(
        as_text({memory.get() + (extent.offset - offset), extent.size}));
  }
  [[nodiscard]] std::optional<std::string_view> find(std::size_t sample,
                                                     std::string_view field) const {
    for (const std::size_t member : index->members_of(sample)) {
      if (index->field(member) == field) return content(member);
    }
    return std::nullopt;
  }
};

/// How many samples of a shard to read together: from 1 to `max_samples`.
inline std::uint64_t chunk_samples(const ShardEntry& shard, std::uint64_t max_samples) {
  // Small enough to be verified while it is still in the core's own cache.
  constexpr std::uint64_t chunk_bytes = 512 << 10;
  return std::clamp<std::uint64_t>(chunk_bytes / ((shard.uncompressed_bytes / shard.samples) + 1),
                                   1, max_samples);
}

}  // namespace shard
