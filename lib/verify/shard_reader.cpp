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

}  // namespace

ReadShape shape_reads(const Job& job, Engines& engines, const ShardSet& set, bool from_cache,
                      bool tapped) {
  ReadShape shape;
  shape.in_memory = std::ranges::all_of(
      set.shards, [](const ShardFile& shard) { return File::open(shard.path).lives_in_memory(); });
  shape.bypass_cache = !from_cache && !shape.in_memory;
  shape.engine = &engines.choose(!shape.bypass_cache);
  const std::size_t affordable = job.memory_bytes() / 4 / queued_block_bytes;
  shape.lanes = std::min<std::size_t>(
      {job.threads(), set.shards.size(), descriptor_allowance(), affordable / min_slots});
  shape.lanes = std::max<std::size_t>(shape.lanes, 1);
  shape.block_bytes = inline_block_bytes;
  if (shape.engine->overlaps() || tapped) {
    shape.block_bytes = queued_block_bytes;
    shape.slots = std::clamp(std::min(total_slots, affordable) / shape.lanes, min_slots, max_slots);
  }
  return shape;
}

ReadTotals& ReadTotals::operator+=(const ReadTotals& other) {
  samples += other.samples;
  bytes += other.bytes;
  read_seconds += other.read_seconds;
  verify_seconds += other.verify_seconds;
  tap_seconds += other.tap_seconds;
  direct_refused = direct_refused || other.direct_refused;
  return *this;
}

ReadTotals read_shard(Job& job, const ReadShape& shape, const BlockRing& ring,
                      const ShardFile& shard, FindingLog& findings, const Consumer& consumer,
                      BlockTap* tap) {
  ReadTotals totals;
  Stopwatch clock;
  const File file = File::open(shard.path);
  if (shape.bypass_cache && !file.bypass_cache()) {
    file.evict_from_cache();
    totals.direct_refused = true;
  }
  BlockReader reader(*shape.engine, ring, file, [&](std::size_t slot) {
    if (tap == nullptr) return;
    totals.read_seconds += clock.lap();
    tap->wait(slot);
    totals.tap_seconds += clock.lap();
  });
  ShardVerifier verifier(shard, findings,
                         consumer);  // loads the index while the first blocks come

  while (const auto block = reader.next()) {
    job.checkpoint();
    totals.read_seconds += clock.lap();
    if (tap != nullptr) {
      tap->begin(*block);
      totals.tap_seconds += clock.lap();
    }
    verifier.feed(block->bytes);
    totals.verify_seconds += clock.lap();
    totals.bytes += block->bytes.size();
    job.advance(0, block->bytes.size());
  }
  totals.samples = verifier.finish();
  job.advance(totals.samples.intact, 0);
  return totals;
}

}  // namespace shard
