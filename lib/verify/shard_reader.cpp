#include "verify/shard_reader.h"

#include <algorithm>

namespace shard {
namespace {

constexpr std::size_t queued_block_bytes = 1 << 20;
/// Small enough to be verified while it is still in the core's own cache.
constexpr std::size_t inline_block_bytes = 256 << 10;
/// The blocks in flight over all lanes, and the bounds for each.
constexpr std::size_t total_slots = 64;
constexpr std::size_t min_slots = 4;
constexpr std::size_t max_slots = 16;

std::size_t affordable_slots(const Job& job) { return job.memory_bytes() / 4 / queued_block_bytes; }

/// Each lane holds its shard's index. At least 1.
std::uint64_t largest_index_bytes(const ShardSet& set) {
  const auto fullest = std::ranges::max_element(set.shards, {}, [](const ShardFile& shard) {
    return shard.recorded != nullptr ? shard.recorded->samples : 0;
  });
  if (fullest == set.shards.end() || fullest->recorded == nullptr) return 1;
  return 1 + file_status(fullest->index_folder() / index_name(fullest->recorded->name)).stamp.size;
}

}  // namespace

void ReadShape::deepen(const Job& job) {
  block_bytes = queued_block_bytes;
  slots = std::clamp(std::min(total_slots, affordable_slots(job)) / lanes, min_slots, max_slots);
}

ReadShape shape_reads(const Job& job, Engines& engines, const ShardSet& set, bool from_cache) {
  ReadShape shape{.block_bytes = inline_block_bytes};
  shape.in_memory = std::ranges::all_of(
      set.shards, [](const ShardFile& shard) { return File::open(shard.path).lives_in_memory(); });
  shape.bypass_cache = !from_cache && !shape.in_memory;
  shape.engine = &engines.choose(!shape.bypass_cache);
  shape.lanes = std::min<std::size_t>({job.threads(), set.shards.size(), descriptor_allowance(),
                                       affordable_slots(job) / min_slots,
                                       job.memory_bytes() / 4 / largest_index_bytes(set)});
  shape.lanes = std::max<std::size_t>(shape.lanes, 1);
  if (shape.engine->overlaps()) shape.deepen(job);
  return shape;
}

OpenShard open_shard(const ReadShape& shape, const ShardFile& shard) {
  OpenShard opened{File::open(shard.path)};
  opened.direct_refused = shape.bypass_cache && !opened.file.bypass_cache();
  if (opened.direct_refused) opened.file.evict_from_cache();
  return opened;
}

SampleCounts read_shard(Job& job, const ReadShape& shape, const BlockRing& ring,
                        const ShardFile& shard, FindingLog& findings, const Consumer& consumer) {
  const OpenShard opened = open_shard(shape, shard);
  BlockReader reader(*shape.engine, ring, opened.file);
  // This loads the index while the first blocks come.
  ShardVerifier verifier(shard, findings, consumer);
  while (const auto block = reader.next()) {
    job.checkpoint();
    verifier.feed(block->bytes);
    job.advance(0, block->bytes.size());
  }
  const SampleCounts counts = verifier.finish();
  job.advance(counts.intact, 0);
  return counts;
}

void read_shard_until(const Job& job, const ReadShape& shape, const ShardFile& shard,
                      const Consumer& consumer,
                      const std::function<bool(std::uint64_t)>& is_enough) {
  const BlockRing ring(1, inline_block_bytes);
  const OpenShard opened = open_shard(shape, shard);
  BlockReader reader(*shape.engine, ring, opened.file);
  FindingLog ignored;
  ShardVerifier verifier(shard, ignored, consumer);
  for (std::uint64_t bytes = 0; !is_enough(bytes);) {
    job.checkpoint();
    const auto block = reader.next();
    if (!block) {
      verifier.finish();
      return;
    }
    verifier.feed(block->bytes);
    bytes += block->bytes.size();
  }
}

}  // namespace shard
