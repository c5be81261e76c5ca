#include "jobs/bench/decode_set.h"

#include <algorithm>

#include "formats/image/sniff.h"

namespace shard {
namespace {

constexpr std::size_t most_shards = 8;
constexpr std::uint64_t excerpt_bytes = 24 << 20;
/// A shard whose first sample is larger gives none.
constexpr std::uint64_t max_read_bytes = 256 << 20;

void take_start_of(Job& job, const ScanSettings& shape, const ShardFile& shard, std::uint64_t bytes,
                   std::vector<HeldSample>& samples) {
  // In no ledger: the timed runs come upon any fault in these bytes themselves.
  const auto visit = std::make_shared<ShardPass>(shard, 0);
  const std::size_t before = samples.size();
  scan_shard_until(job, shape, shard, hold_samples(visit, false, job.memory_bytes(), samples),
                   [&](std::uint64_t read) {
                     return read >= (samples.size() == before ? max_read_bytes : bytes);
                   });
}

}  // namespace

bool lists_images(const ShardSet& set) {
  return std::ranges::any_of(set.shards, [](const ShardFile& shard) {
    return shard.manifest && std::ranges::any_of(shard.manifest->fields, [](const auto& field) {
             return image_format_of(field).has_value();
           });
  });
}

DecodeSet take_excerpt(Job& job, const ScanSettings& shape, const ShardSet& set) {
  DecodeSet excerpt;
  if (set.all_recorded() && !lists_images(set)) return excerpt;
  const std::size_t shards = std::min(set.shards.size(), most_shards);
  const std::uint64_t bytes = std::min(excerpt_bytes, job.memory_for(memory_share::decode_set));
  for (std::size_t i = 0; i < shards; ++i) {
    take_start_of(job, shape, set.shards[i * set.shards.size() / shards], bytes / shards,
                  excerpt.samples);
  }
  for (const HeldSample& sample : excerpt.samples) {
    for (const HeldMember& member : sample.members) {
      if (!member.is_image) continue;
      ++excerpt.images;
      if (is_decodable(sniff_image(member.payload).value_or(ImageFormat::jpeg))) {
        ++excerpt.decodable_images;
      }
    }
  }
  return excerpt;
}

}  // namespace shard
