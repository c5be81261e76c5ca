#include "reader/scan/shard_scanner.h"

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
/// What a decompressor or Arrow usually takes.
constexpr std::size_t decoder_bytes = 16 << 20;

std::size_t affordable_slots(const Job& job) {
  return job.memory_for(memory_share::read_buffers) / queued_block_bytes;
}

/// Each lane holds its shard's index. At least 1.
std::uint64_t largest_index_bytes(const ShardSet& set) {
  const auto fullest = std::ranges::max_element(set.shards, {}, [](const ShardFile& shard) {
    return shard.recorded != nullptr ? shard.recorded->samples : 0;
  });
  if (fullest == set.shards.end() || fullest->recorded == nullptr) return 1;
  return 1 + file_status(fullest->index_folder() / index_name(fullest->recorded->name)).stamp.size;
}

}  // namespace

void ScanSettings::deepen(const Job& job) {
  block_bytes = queued_block_bytes;
  slots = std::clamp(std::min(total_slots, affordable_slots(job)) / lanes, min_slots, max_slots);
}

ScanSettings choose_scan_settings(const Job& job, EngineSelector& engines, const ShardSet& set,
                                  bool from_cache) {
  ScanSettings shape{.block_bytes = inline_block_bytes};
  shape.in_memory = std::ranges::all_of(
      set.shards, [](const ShardFile& shard) { return File::open(shard.path).lives_in_memory(); });
  shape.bypass_cache = !from_cache && !shape.in_memory;
  shape.engine = &engines.choose(!shape.bypass_cache);
  shape.lanes = std::min<std::size_t>(
      {job.threads(), set.shards.size(), descriptor_allowance(), affordable_slots(job) / min_slots,
       job.memory_for(memory_share::indexes) / largest_index_bytes(set)});
  if (!std::ranges::all_of(set.shards, &ShardType::is_uncompressed, &ShardFile::type)) {
    shape.lanes = std::min<std::size_t>(
        {shape.lanes, job.memory_for(memory_share::decompressors) / decoder_bytes,
         descriptor_allowance() / 4});
  }
  shape.lanes = std::max<std::size_t>(shape.lanes, 1);
  if (shape.engine->overlaps()) shape.deepen(job);
  return shape;
}

OpenShard open_shard(const ScanSettings& shape, const ShardFile& shard) {
  OpenShard opened{File::open(shard.path)};
  opened.direct_refused =
      shape.bypass_cache && (shard.type.format == Format::parquet || !opened.file.bypass_cache());
  if (opened.direct_refused) opened.file.evict_from_cache();
  return opened;
}

ScanResult scan_shard(Job& job, const ScanSettings& shape, const BlockRing& ring,
                      const ShardFile& shard, FindingLog& findings,
                      const SampleConsumer& consumer) {
  const OpenShard opened = open_shard(shape, shard);
  ShardStream stream(*shape.engine, ring, shard, opened.file, {}, consumer.see_damaged != nullptr);
  // This loads the index while the first blocks come.
  ShardVerifier verifier({shard, findings, consumer, job.memory_bytes()});
  while (const auto block = stream.next()) {
    job.checkpoint();
    verifier.feed(block->bytes);
    job.advance(0, block->stored_bytes);
  }
  const SampleCounts counts = verifier.finish(stream.end());
  job.advance(counts.intact, 0);
  return {counts, verifier.walked(), stream.end()};
}

std::uint64_t scan_shard_until(const Job& job, const ScanSettings& shape, const ShardFile& shard,
                               const SampleConsumer& consumer,
                               const std::function<bool(std::uint64_t)>& is_enough) {
  const BlockRing ring(1, inline_block_bytes);
  const OpenShard opened = open_shard(shape, shard);
  ShardStream reader(*shape.engine, ring, shard, opened.file);
  FindingLog ignored;
  ShardVerifier verifier({shard, ignored, consumer, job.memory_bytes()});
  std::uint64_t stored_bytes = 0;
  for (std::uint64_t bytes = 0; !is_enough(bytes);) {
    job.checkpoint();
    const auto block = reader.next();
    if (!block) {
      verifier.finish(reader.end());
      break;
    }
    verifier.feed(block->bytes);
    bytes += block->bytes.size();
    stored_bytes += block->stored_bytes;
  }
  return stored_bytes;
}

}  // namespace shard
