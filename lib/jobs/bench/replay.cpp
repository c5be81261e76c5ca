// Implements replay() as a list of steps: locate the shards, measure, describe, decide, advise.
#include <shard/replay.h>

#include <algorithm>

#include "base/message.h"
#include "base/wording.h"
#include "jobs/bench/node.h"
#include "jobs/bench/page_cache.h"
#include "jobs/bench/sweep.h"
#include "jobs/bench/verdict/advice.h"
#include "jobs/bench/verdict/stages.h"
#include "jobs/bench/verdict/verdict.h"

namespace shard {
namespace {

constexpr std::size_t max_timeline_intervals = 60;
constexpr double min_interval_seconds = 0.1;
/// Samples smaller than this share of a preset's make a different workload.
constexpr double least_preset_share = 0.8;
/// With less headroom than this, it is worth measuring what smaller images would gain.
constexpr double ample_headroom = 2;

ShardSet locate(const Job& job, const ReplayOptions& options, FindingLog& findings) {
  ShardSet set = locate_shards(job, options.inputs, options.part, findings);
  if (set.kind == InputKind::files) {
    throw_usage_error(
        set.loose.front(),
        "it is neither a dataset nor shards; pack it first, or name shards as in 'folder/*/*.tar'");
  }
  const bool has_no_shard =
      options.part.index > 0 && options.part.index >= set.others.size() + set.shards.size();
  require_usage(!has_no_shard || findings.findings().count(Severity::error) > 0,
                "{} cannot give each of {} one; pack more shards, or use fewer parts",
                counted(set.others.size(), "shard"), counted(options.part.count, "part"));
  return set;
}

/// A shard whose size differs from the manifest's is damaged, and a timed run might not reach it.
void scan_wrong_sized_shards(BenchContext& context) {
  for (std::size_t number = 0; number < context.set.shards.size(); ++number) {
    const ShardFile& shard = context.set.shards[number];
    if (shard.recorded == nullptr || shard.recorded->bytes == shard.bytes) continue;
    const std::shared_ptr<ShardPass> pass = context.faults.begin(number, false);
    const BlockRing ring(context.shape.slots, context.shape.block_bytes);
    pass->counts = scan_shard(context.job, context.shape, ring, shard, pass->findings, {}).counts;
  }
}

Measurements measure(BenchContext& context, ReplayResult& result) {
  const RunSchedule& schedule = context.workload.schedule;
  scan_wrong_sized_shards(context);
  if (context.options.warm && !context.shape.in_memory) warm_cache(context.job, context.set);
  if (schedule.warm_up_seconds > 0) {
    result.warm_up_seconds =
        run_pipeline(context, {"warming up", {schedule.warm_up_seconds}, context.tuning}).seconds;
  }
  Measurements measured;
  if (!context.set.shards.empty()) {
    if (context.options.sweep) result.sweep = sweep(context);
    if (context.options.stages || context.workload.balance) measured.alone = probe_stages(context);
  }
  measured.together = run_pipeline(context, {"replaying", schedule.together, context.tuning});
  if (context.workload.gpus() == 0) return measured;

  if (const std::optional<Tuning> tuning = tuning_for_emulation(context)) {
    measured.emulated = run_pipeline(
        context, {"feeding emulated GPUs", schedule.emulated, *tuning, LastStage::whole_way, true});
  } else {
    result.doubts.push_back(
        fmt::format("{} could not be emulated: each needs its buffers within --memory and an open "
                    "file, and {} is the most",
                    counted(context.workload.gpus(), "GPU"), max_emulated_ranks));
  }
  return measured;
}

double spread_of(const std::vector<Interval>& repeats) {
  std::vector<double> values;
  double sum = 0;
  for (const Interval& repeat : repeats) {
    sum += values.emplace_back(repeat.utilisation.value_or(repeat.rate.samples_per_second));
  }
  if (sum <= 0) return 0;
  const auto [least, most] = std::ranges::minmax(values);
  return (most - least) * static_cast<double>(values.size()) / sum;
}

void describe_runs(const BenchContext& context, const Measurements& measured,
                   ReplayResult& result) {
  const RunResult& run = measured.main_run();
  result.samples = run.samples;
  result.raw_samples = run.samples + run.rejected;
  result.bytes = run.bytes;
  result.seconds = run.seconds;
  result.emulation = run.emulation;
  result.timeline = run.timeline.cut(std::clamp<std::size_t>(
      static_cast<std::size_t>(run.seconds / min_interval_seconds), 1, max_timeline_intervals));
  result.repeats = run.timeline.cut(context.workload.schedule.repeats);
  result.spread = spread_of(result.repeats);

  result.tuning = context.tuning;
  result.device = context.route.gpus.empty() ? Device::host : Device::cuda;
  result.decode = context.route.decode;
  if (context.route.direct) result.gds_direct = context.route.direct->was_direct();

  // The run at full speed counts too, since the supply is measured by it.
  const RunResult other = measured.emulated ? measured.together : RunResult();
  result.storage_bytes = run.storage_bytes;
  result.cache = result.gds_direct.value_or(false)
                     ? Cache::cold
                     : judge_cache(context.set, context.shape.in_memory, run.bytes + other.bytes,
                                   run.storage_bytes + other.storage_bytes);
}

void describe_data(BenchContext& context, ReplayResult& result) {
  result.fingerprint = fingerprint(context.set);
  result.part = context.options.part;
  result.whole_fingerprint = fmt::format("{:016x}", context.set.identity);
  result.shards = context.set.shards.size();
  result.shards_covered = context.faults.covered();
  result.dataset_bytes = context.set.bytes;
  result.verified = context.set.all_recorded();
  result.corrupt_samples = context.faults.close() + context.set.missing_samples;
  result.findings = context.findings.findings();
}

/// Adds a doubt for each way in which the run differed from what the demand describes.
void doubt_realism(const BenchContext& context, ReplayResult& result) {
  std::vector<std::string>& doubts = result.doubts;
  doubts.insert(doubts.begin(), context.route.gaps.begin(), context.route.gaps.end());
  if (result.shards < context.workload.gpus()) {
    doubts.push_back(
        fmt::format("the {} had to share {}, where each needs its own; pack with --ranks {}",
                    counted(context.workload.gpus(), "GPU"), counted(result.shards, "shard"),
                    context.workload.gpus()));
  }
  const auto preset_bytes = static_cast<double>(context.workload.stored_sample_bytes);
  if (result.stored_sample_bytes < least_preset_share * preset_bytes) {
    doubts.push_back(fmt::format(
        "the preset's samples are of {}, and this dataset's only of {}; state your own --batch and "
        "--step-time",
        byte_size(preset_bytes), byte_size(result.stored_sample_bytes)));
  }
  if (context.route.direct && !result.gds_direct.value_or(false)) {
    doubts.emplace_back(result.gds_direct
                            ? "cuFile read through host memory, so GPUDirect Storage was not "
                              "measured; gdscheck -p tells why"
                            : "this version of cuFile does not tell whether it read directly");
  }
  if (context.route.decode == Decode::gpu && context.decoded.on_cpu > context.decoded.on_gpu) {
    doubts.emplace_back(
        "nvJPEG took less than half of the images, so decoding on the GPU was hardly measured; "
        "pack with --images encode, or pass --decode cpu");
  }
  if (context.met_undecoded_image) {
    doubts.emplace_back(
        "images turned up after the shards' first samples, and were not decoded; pass --decode cpu "
        "or --decode none");
  } else if (requests_decoding(context.options) &&
             context.decoded.on_cpu + context.decoded.on_gpu == 0 && context.route.gaps.empty()) {
    doubts.emplace_back("--decode was given, but no member had an image's extension; leave it out");
  }
}

}  // namespace

ReplayResult replay(const ReplayOptions& options, const Runtime& runtime) {
  const Workload workload = make_workload(options);
  Job job(runtime);
  FindingLog findings;
  const ShardSet set = locate(job, options, findings);
  BenchContext context(job, options, workload, set, findings);

  ReplayResult result{.balance = workload.balance, .node = describe_node(set, context.route)};
  const Measurements measured = measure(context, result);
  describe_runs(context, measured, result);
  describe_data(context, result);
  describe_stages(context, measured, result);
  doubt_realism(context, result);
  decide_verdict(result);
  if (result.balance && measured.alone) {
    const bool shrink = result.balance->headroom < ample_headroom;
    result.advice =
        advise(result, shrink ? probe_shrinking(context, *measured.alone) : std::nullopt);
  }
  return result;
}

}  // namespace shard
