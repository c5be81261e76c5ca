#include <fmt/format.h>
#include <shard/replay.h>

#include <algorithm>

#include "core/words.h"
#include "replay/advice.h"
#include "replay/cache.h"
#include "replay/node.h"
#include "replay/stages.h"
#include "replay/sweep.h"
#include "replay/verdict.h"

namespace shard {
namespace {

constexpr std::size_t max_timeline_intervals = 60;
constexpr double min_interval_seconds = 0.1;
/// Samples below this share of a preset's are another workload.
constexpr double least_preset_share = 0.8;

ShardSet locate(const Job& job, const ReplayOptions& options, FindingLog& findings) {
  ShardSet set = locate_shards(job, options.inputs, options.part, findings);
  if (set.kind == InputKind::files) {
    throw Error(
        ErrorKind::usage, {.path = set.loose.front()},
        "it is neither a dataset nor shards; pack it first, or name shards as in 'folder/*/*.tar'");
  }
  if (options.part.index > 0 && options.part.index >= set.others.size() + set.shards.size() &&
      findings.findings().count(Severity::error) == 0) {
    throw Error(
        ErrorKind::usage, {},
        fmt::format("{} cannot give each of {} one; pack more shards, or use fewer parts",
                    counted(set.others.size(), "shard"), counted(options.part.count, "part")));
  }
  return set;
}

/// Their sizes show them to be damaged, whether or not a timed run would come to them.
void examine_resized_shards(Rig& rig) {
  for (std::size_t number = 0; number < rig.set.shards.size(); ++number) {
    const ShardFile& shard = rig.set.shards[number];
    if (shard.recorded == nullptr || shard.recorded->bytes == shard.bytes) continue;
    const std::shared_ptr<Visit> visit = rig.ledger.begin(number, false);
    const BlockRing ring(rig.shape.slots, rig.shape.block_bytes);
    visit->counts = read_shard(rig.job, rig.shape, ring, shard, visit->findings, {}).counts;
  }
}

Measurements measure(Rig& rig, ReplayResult& result) {
  const Schedule& schedule = rig.workload.schedule;
  examine_resized_shards(rig);
  if (rig.options.warm && !rig.shape.in_memory) warm_cache(rig.job, rig.set);
  if (schedule.warm_up_seconds > 0) {
    result.warm_up_seconds =
        run_pipeline(rig, {"warming up", {schedule.warm_up_seconds}, rig.tuning}).seconds;
  }
  Measurements measured;
  if (!rig.set.shards.empty()) {
    if (rig.options.sweep) result.sweep = sweep(rig);
    if (rig.options.stages || rig.workload.balance) measured.alone = probe_stages(rig);
  }
  measured.together = run_pipeline(rig, {"replaying", schedule.together, rig.tuning});
  if (rig.workload.gpus() == 0) return measured;

  if (const std::optional<Tuning> tuning = tuning_for_emulation(rig)) {
    measured.emulated = run_pipeline(
        rig, {"feeding emulated GPUs", schedule.emulated, *tuning, Reach::whole_way, true});
  } else {
    result.doubts.push_back(
        fmt::format("{} could not be emulated: each needs its buffers within --memory and an open "
                    "file, and {} is "
                    "the most",
                    counted(rig.workload.gpus(), "GPU"), max_emulated_ranks));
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

void describe_runs(const Rig& rig, const Measurements& measured, ReplayResult& result) {
  const RunResult& run = measured.main_run();
  result.samples = run.samples;
  result.raw_samples = run.samples + run.rejected;
  result.bytes = run.bytes;
  result.seconds = run.seconds;
  result.emulation = run.emulation;
  result.timeline = run.timeline.cut(std::clamp<std::size_t>(
      static_cast<std::size_t>(run.seconds / min_interval_seconds), 1, max_timeline_intervals));
  result.repeats = run.timeline.cut(rig.workload.schedule.repeats);
  result.spread = spread_of(result.repeats);

  result.tuning = rig.tuning;
  result.device = rig.route.gpus.empty() ? Device::host : Device::cuda;
  result.decode = rig.route.decode;
  if (rig.route.direct) result.gds_direct = rig.route.direct->was_direct();

  // The run at full speed counts too, as it is what the supply rests on.
  const RunResult other = measured.emulated ? measured.together : RunResult();
  result.storage_bytes = run.storage_bytes;
  result.cache = result.gds_direct.value_or(false)
                     ? Cache::cold
                     : judge_cache(rig.set, rig.shape.in_memory, run.bytes + other.bytes,
                                   run.storage_bytes + other.storage_bytes);
}

void describe_data(Rig& rig, ReplayResult& result) {
  result.fingerprint = fingerprint(rig.set);
  result.part = rig.options.part;
  result.whole_fingerprint = fmt::format("{:016x}", rig.set.identity);
  result.shards = rig.set.shards.size();
  result.shards_covered = rig.ledger.covered();
  result.dataset_bytes = rig.set.bytes;
  result.verified = rig.set.all_recorded();
  result.corrupt_samples = rig.ledger.close() + rig.set.missing_samples;
  result.findings = rig.findings.findings();
}

/// Where what was measured is not what the demand describes.
void doubt_likeness(const Rig& rig, ReplayResult& result) {
  std::vector<std::string>& doubts = result.doubts;
  doubts.insert(doubts.begin(), rig.route.gaps.begin(), rig.route.gaps.end());
  if (result.shards < rig.workload.gpus()) {
    doubts.push_back(fmt::format(
        "the {} had to share {}, where each needs its own; pack with "
        "--ranks {}",
        counted(rig.workload.gpus(), "GPU"), counted(result.shards, "shard"), rig.workload.gpus()));
  }
  const auto preset_bytes = static_cast<double>(rig.workload.stored_sample_bytes);
  if (result.stored_sample_bytes < least_preset_share * preset_bytes) {
    doubts.push_back(fmt::format(
        "the preset's samples are of {}, and this dataset's only of {}; state your own --batch and "
        "--step-time",
        byte_size(preset_bytes), byte_size(result.stored_sample_bytes)));
  }
  if (rig.route.direct && !result.gds_direct.value_or(false)) {
    doubts.emplace_back(result.gds_direct
                            ? "cuFile read through host memory, so GPUDirect Storage was not "
                              "measured; gdscheck -p tells why"
                            : "this version of cuFile does not tell whether it read directly");
  }
  if (rig.route.decode == Decode::gpu && rig.decoded.on_cpu > rig.decoded.on_gpu) {
    doubts.emplace_back(
        "nvJPEG took less than half of the images, so decoding on the GPU was hardly measured; "
        "pack with --images encode, or pass --decode cpu");
  }
  if (rig.met_undecoded_image) {
    doubts.emplace_back(
        "images turned up after the shards' first samples, and were not decoded; pass --decode cpu "
        "or --decode none");
  } else if (insists_on_decoding(rig.options) && rig.decoded.on_cpu + rig.decoded.on_gpu == 0 &&
             rig.route.gaps.empty()) {
    doubts.emplace_back("--decode was given, but no member had an image's extension; leave it out");
  }
}

}  // namespace

ReplayResult replay(const ReplayOptions& options, const Runtime& runtime) {
  const Workload workload = understand(options);
  Job job(runtime);
  FindingLog findings;
  const ShardSet set = locate(job, options, findings);
  Rig rig(job, options, workload, set, findings);

  ReplayResult result{.balance = workload.balance, .node = describe_node(set, rig.route)};
  const Measurements measured = measure(rig, result);
  describe_runs(rig, measured, result);
  describe_data(rig, result);
  describe_stages(rig, measured, result);
  doubt_likeness(rig, result);
  judge(result);
  if (result.balance && measured.alone) {
    const bool shrink = could_gain_by_shrinking(result);
    result.advice = advise(result, shrink ? probe_shrinking(rig, *measured.alone) : std::nullopt);
  }
  return result;
}

}  // namespace shard
