// Implements scan_shards() on the job's threads, each with a block ring of its own.
#include "jobs/bench/feed/shard_scans.h"

#include "formats/media/kind.h"

namespace shard {
namespace {

ShardScan scan_one(const BenchSetup& setup, RunHistory& history, const BlockRing& ring,
                   std::size_t number, BuiltIndexes* indexes,
                   const std::function<bool()>& is_time_up) {
  const std::shared_ptr<ShardPass> pass = history.faults.begin(number);
  ShardScan scan;
  IndexBuilder builder(false);
  SampleConsumer consumer{.wants_checksums = indexes != nullptr};
  if (indexes != nullptr) {
    consumer.take = [&](const ScannedSample& sample) {
      add_to_index(builder, sample);
      ++scan.indexed_samples;
      scan.uncompressed_bytes = sample.end;
      if (setup.devices.watches_for_images &&
          std::ranges::any_of(sample.members, is_image_field, &ScannedMember::field)) {
        history.met_undecoded_image = true;
      }
    };
  }
  ShardScanner scanner(setup.job, setup.scan, ring, pass->shard, pass->findings, consumer);
  Stopwatch clock;
  const auto may_stop = [&] {
    return is_time_up() && !scanner.is_in_doubt() &&
           (indexes == nullptr || scan.indexed_samples > 0);
  };
  while (!scan.finished && !may_stop()) {
    const std::optional<RingBlock> block = scanner.step([&](const auto&) { clock.lap(); });
    scan.verify_seconds += clock.lap();
    scan.finished = !block;
    if (block) scan.stored_bytes += block->stored_bytes;
    if (block) setup.job.advance(0, block->stored_bytes);
  }
  pass->finished = scan.finished;
  pass->counts = scan.counts = scan.finished ? scanner.result().counts : scanner.so_far();
  scan.has_errors = pass->findings.findings().count(Severity::error) > 0;
  // The only checksum is at the shard's end, and may have shown that no sample can be trusted.
  if (scan.counts.intact < scan.indexed_samples) scan.indexed_samples = 0;
  if (scan.indexed_samples > 0) indexes->add(number, builder.finish(scan.uncompressed_bytes, 0));
  return scan;
}

}  // namespace

std::map<std::size_t, ShardScan> scan_shards(const BenchSetup& setup, RunHistory& history,
                                             const ScanPlan& plan, BuiltIndexes* indexes) {
  std::map<std::size_t, ShardScan> scans;
  if (plan.shards.empty()) return scans;
  std::uint64_t bytes = 0;
  for (const std::size_t number : plan.shards) bytes += setup.set.shards[number].bytes;
  setup.job.begin_step(plan.step, bytes);

  const Stopwatch clock;
  WorkCounter counter(plan.shards.size());
  std::mutex mutex;
  setup.job.run_workers(std::min(setup.scan.workers, plan.shards.size()), [&] {
    const BlockRing ring(setup.scan.slots, setup.scan.block_bytes);
    while (const std::optional<std::size_t> i = counter.next()) {
      const auto is_time_up = [&] { return *i >= plan.required && clock.seconds() > plan.seconds; };
      if (is_time_up()) return;
      const ShardScan scan = scan_one(setup, history, ring, plan.shards[*i], indexes, is_time_up);
      const std::scoped_lock lock(mutex);
      scans[plan.shards[*i]] = scan;
    }
  });
  return scans;
}

}  // namespace shard
