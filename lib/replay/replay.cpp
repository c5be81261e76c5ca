#include <fmt/core.h>
#include <shard/replay.h>

#include <deque>

#include "core/words.h"
#include "cuda/gpu.h"
#include "replay/cache.h"
#include "verify/shard_reader.h"

namespace shard {
namespace {

GpuStatus choose_device(Device wanted) {
  if (wanted == Device::host) return {.description = "--device host was given"};
  GpuStatus gpu = find_gpu();
  if (wanted == Device::cuda && !gpu.usable) {
    throw Error(ErrorKind::usage, {},
                fmt::format("--device cuda needs a GPU, but {}; pass --device host to measure "
                            "without one",
                            gpu.description));
  }
  return gpu;
}

/// One reading thread's ring and, with a GPU, its stream.
class ReplayLane final : private BlockTap {
 public:
  ReplayLane(const ReadShape& shape, bool to_gpu)
      : shape_(shape), ring_(shape.slots, shape.block_bytes) {
    if (to_gpu) uploader_ = make_uploader(ring_);
  }

  void run(Job& job, const ShardSet& set, Tickets& tickets, FindingLog& findings) {
    const Consumer no_consumer;
    BlockTap* tap = uploader_ ? this : nullptr;
    while (const auto number = tickets.next()) {
      totals_ += read_shard(job, shape_, ring_, set.shards[*number], findings, no_consumer, tap);
    }
    const Stopwatch clock;
    for (std::size_t slot = 0; uploader_ && slot < ring_.slots(); ++slot) wait(slot);
    totals_.tap_seconds += clock.seconds();
  }

  [[nodiscard]] const ReadTotals& totals() const { return totals_; }

 private:
  void begin(const BlockReader::Block& block) override { uploader_->upload(block); }
  void wait(std::size_t slot) override { uploader_->wait(slot); }

  const ReadShape& shape_;
  BlockRing ring_;
  std::unique_ptr<Uploader> uploader_;
  ReadTotals totals_;
};

std::vector<Stage> describe_stages(const ReadShape& shape, const ReadTotals& totals, bool verified,
                                   const GpuStatus& gpu) {
  const auto lanes = static_cast<double>(shape.lanes);
  const char* route = !shape.bypass_cache     ? "from memory"
                      : totals.direct_refused ? "page cache emptied first (O_DIRECT was refused)"
                                              : "O_DIRECT";
  return {{"read", true, totals.read_seconds / lanes,
           fmt::format("{}, {}, {} with {} x {} KiB", shape.engine->name(), route,
                       counted(shape.lanes, "ring"), shape.slots, shape.block_bytes >> 10)},
          {"verify", true, totals.verify_seconds / lanes,
           verified ? "every header parsed, every checksum compared"
                    : "every header parsed; without a manifest there are no checksums to compare"},
          {"gpu_copy", gpu.usable, gpu.usable ? totals.tap_seconds / lanes : 0,
           gpu.usable ? "pinned and asynchronous, to " + gpu.description : gpu.description}};
}

}  // namespace

ReplayResult replay(const ReplayOptions& options, const Runtime& runtime) {
  Job job(runtime);
  FindingLog findings;
  const ShardSet set = locate_shards(options.inputs, findings);
  if (set.kind == InputKind::files) {
    throw Error(
        ErrorKind::usage, {.path = set.loose.front()},
        "it is neither a dataset nor shards; pack it first, or name shards as in 'folder/*/*.tar'");
  }
  const GpuStatus gpu = choose_device(options.device);
  Engines engines(job);
  const ReadShape shape = shape_reads(job, engines, set, options.warm, gpu.usable);
  std::deque<ReplayLane> lanes;
  while (lanes.size() < shape.lanes) lanes.emplace_back(shape, gpu.usable);
  if (options.warm && !shape.in_memory) warm_cache(job, set);

  job.begin_step("reading", set.bytes);
  const std::uint64_t storage_before = storage_bytes_read();
  const Stopwatch clock;
  std::atomic<std::size_t> next_lane = 0;
  Tickets shards(set.shards.size());
  job.run_lanes(lanes.size(), [&] { lanes[next_lane++].run(job, set, shards, findings); });

  ReplayResult result{.shards = set.shards.size(), .seconds = clock.seconds()};
  ReadTotals totals;
  for (const ReplayLane& lane : lanes) totals += lane.totals();
  result.samples = totals.samples.intact;
  result.corrupt_samples = totals.samples.damaged + totals.samples.lost + set.missing_samples;
  result.bytes = totals.bytes;
  result.storage_bytes = storage_bytes_read() - storage_before;
  result.cache = judge_cache(set, shape.in_memory, result.bytes, result.storage_bytes);
  result.device = gpu.usable ? Device::cuda : Device::host;
  result.verified = set.all_recorded();
  result.stages = describe_stages(shape, totals, result.verified, gpu);
  result.findings = findings.findings();
  return result;
}

}  // namespace shard
