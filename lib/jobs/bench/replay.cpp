// Implements replay() as a list of steps: locate the shards, measure, describe, decide, advise.
#include <shard/replay.h>

#include <algorithm>
#include <set>

#include "base/message.h"
#include "base/wording.h"
#include "io/store/traffic.h"
#include "jobs/bench/feed/loader_feed.h"
#include "jobs/bench/feed/python_call.h"
#include "jobs/bench/node.h"
#include "jobs/bench/verdict/stages.h"

namespace shard {
namespace {

constexpr std::size_t max_timeline_intervals = 60;
constexpr double min_interval_seconds = 0.1;
/// Samples smaller than this share of a preset's make a different workload.
constexpr double least_preset_share = 0.8;
/// With less headroom than this, it is worth measuring what smaller images would gain.
constexpr double ample_headroom = 2;
/// cuFile's reads block, so only their size can keep a device busy.
constexpr std::uint64_t direct_block_bytes = 4 << 20;
/// A block takes four CUDA calls, so at 55 GB/s this size needs about 52,000 calls a second.
constexpr std::uint64_t gpu_block_bytes = 4 << 20;
/// One block is read while another is copied, and a third is checksummed.
constexpr std::uint64_t min_gpu_depth = 4;

ShardSet locate(const Job& job, const ReplayOptions& options, FindingLog& findings) {
  ShardSet set =
      locate_shards(job, options.inputs, options.part, findings, {.split = options.split});
  if (set.kind == InputKind::files) {
    throw_usage_error(set.loose.front(),
                      "this path is not a dataset or a shard. Run `shardpack pack` on it first, or "
                      "pass the shards with a pattern such as 'folder/*/*.tar'");
  }
  const bool has_no_shard =
      options.part.index > 0 && options.part.index >= set.others.size() + set.shards.size();
  require_usage(!has_no_shard || findings.findings().count(Severity::error) > 0,
                "this part has no shard, because the input has only {} for {}. Pack more shards, "
                "or use fewer parts",
                counted(set.others.size(), "shard"), counted(options.part.count, "part"));
  return set;
}

/// Larger blocks for a GPU, as far as the memory allows, and fewer of them.
Tuning enlarged_for_gpu(const BenchSetup& setup, Tuning tuning) {
  while (tuning.block_bytes < gpu_block_bytes) {
    const Tuning larger{2 * tuning.block_bytes,
                        setup.options.depth.value_or(std::max(tuning.depth / 2, min_gpu_depth)),
                        tuning.threads};
    if (setup.rings(larger) * larger.depth * larger.block_bytes >
        setup.job.memory_for(memory_share::read_buffers)) {
      break;
    }
    tuning = larger;
  }
  return tuning;
}

Tuning initial_tuning(const BenchSetup& setup) {
  const bool direct = setup.devices.direct != nullptr;
  Tuning tuning{
      setup.options.block_bytes.value_or(direct ? direct_block_bytes : setup.scan.block_bytes),
      setup.options.depth.value_or(direct ? 2 : setup.scan.slots), setup.job.threads()};
  if (!setup.devices.gpus.empty() && !setup.options.block_bytes)
    tuning = enlarged_for_gpu(setup, tuning);
  require_usage(setup.fits(setup.rings(tuning), tuning),
                "the read buffers do not fit in the limits on memory and open files: {} x {} "
                "blocks x {}. Raise <memory>, or lower <block_size>, <depth> "
                "or <threads>",
                counted(setup.rings(tuning), "reader"), tuning.depth,
                byte_size(tuning.block_bytes));
  return tuning;
}

/// Reads the shards once through the page cache.
void warm_cache(Job& job, const ShardSet& set) {
  job.begin_step("filling the page cache", set.bytes);
  job.run_each(job.threads(), set.shards.size(), [&](std::size_t number) {
    const Buffer buffer(64 * page_bytes);
    const std::unique_ptr<ReadableFile> file = set.shards[number].open();
    for (std::uint64_t at = 0; const std::size_t count = file->read_some(at, buffer.span());
         at += count) {
      job.checkpoint();
      job.advance(0, count);
    }
  });
}

/// A shard whose size differs from the manifest's is damaged, and a timed run might not reach it.
void scan_wrong_sized_shards(const BenchSetup& setup, FaultTracker& faults) {
  for (std::size_t number = 0; number < setup.set.shards.size(); ++number) {
    const ShardFile& shard = setup.set.shards[number];
    if (shard.recorded == nullptr || shard.recorded->bytes == shard.bytes) continue;
    const std::shared_ptr<ShardPass> pass = faults.begin(number);
    const BlockRing ring(setup.scan.slots, setup.scan.block_bytes);
    pass->counts = scan_shard(setup.job, setup.scan, ring, shard, pass->findings, {}).counts;
  }
}

std::string why_not_emulated(const BenchSetup& setup, const RunHistory& history) {
  const std::optional<std::uint64_t> bytes =
      history.feed != nullptr ? history.feed->missing_memory() : std::nullopt;
  return fmt::format(
      "{} could not be emulated. {}", counted(setup.workload.gpus(), "GPU"),
      bytes ? fmt::format("Their Loaders do not fit in memory. Pass --memory {}M or more",
                          divide_up(*bytes, 1 << 20))
            : fmt::format("Each emulated GPU needs an open file and read buffers that fit in "
                          "--memory, and at most {} can be emulated",
                          max_emulated_ranks));
}

Measurements measure(const BenchSetup& setup, RunHistory& history, const DecodeSet& decode_set,
                     FindingLog& findings, ReplayResult& result) {
  Tuning& tuning = result.tuning;
  const RunSchedule& schedule = setup.workload.schedule;
  scan_wrong_sized_shards(setup, history.faults);
  if (setup.options.warm && !setup.scan.in_memory && !setup.scan.is_remote)
    warm_cache(setup.job, setup.set);
  if (schedule.warm_up_seconds > 0) {
    result.warm_up_seconds =
        run_pipeline(setup, history, {"warming up", {schedule.warm_up_seconds}, tuning}).seconds;
  }
  Measurements measured;
  if (!setup.set.shards.empty()) {
    if (setup.options.sweep) result.sweep = sweep(setup, history, tuning);
    if (setup.options.stages || setup.workload.balance) {
      measured.alone = probe_stages(setup, history, tuning, decode_set, findings);
    }
  }
  measured.together = run_pipeline(setup, history,
                                   {.step = "running at full speed",
                                    .length = schedule.together,
                                    .tuning = tuning,
                                    .outlasts_start = setup.workload.gpus() > 0});
  if (setup.workload.gpus() == 0) return measured;

  if (const std::optional<Tuning> adapted = tuning_for_emulation(setup, history, tuning)) {
    measured.emulated = run_pipeline(
        setup, history,
        {"feeding emulated GPUs", schedule.emulated, *adapted, LastStage::all_stages, true});
  } else {
    result.doubts.push_back(why_not_emulated(setup, history));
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

void describe_runs(const BenchSetup& setup, const Measurements& measured, ReplayResult& result) {
  const RunResult& run = measured.main_run();
  result.samples = run.samples;
  result.raw_samples = run.samples + run.rejected;
  result.bytes = run.bytes;
  result.seconds = run.seconds;
  result.emulation = run.emulation;
  result.timeline = run.timeline.cut(std::clamp<std::size_t>(
      static_cast<std::size_t>(run.seconds / min_interval_seconds), 1, max_timeline_intervals));
  result.repeats = run.timeline.cut(setup.workload.schedule.repeats);
  result.spread = spread_of(result.repeats);

  result.device = setup.devices.gpus.empty() ? Device::host : Device::cuda;
  result.decode = setup.devices.decode;
  if (result.decode != Decode::none) result.crop = setup.options.crop;
  if (setup.devices.direct) result.gds_direct = setup.devices.direct->was_direct();

  // The run at full speed counts too, since the supply is measured by it.
  const RunResult other = measured.emulated ? measured.together : RunResult();
  result.storage_bytes = run.storage_bytes;
  result.cache =
      result.gds_direct.value_or(false)
          ? Cache::cold
          : classify_cache(setup.set, setup.scan.in_memory, run.fetched_bytes + other.fetched_bytes,
                           run.storage_bytes + other.storage_bytes);
}

void describe_traffic(const ShardSet& set, const Traffic& traffic, ReplayResult& result) {
  result.remote = {traffic.requests,
                   traffic.retries,
                   traffic.throttled,
                   traffic.bytes_read,
                   traffic.first_byte_seconds(0.5),
                   traffic.first_byte_seconds(0.99)};
  // Nothing on this node keeps what a store has sent.
  if (std::ranges::all_of(set.shards, is_url, &ShardFile::path)) result.cache = Cache::cold;
}

void describe_data(const BenchSetup& setup, FaultTracker& faults,
                   const std::optional<FeedTotals>& fed, ReplayResult& result) {
  result.fingerprint = fingerprint(setup.set);
  result.part = setup.options.part;
  result.whole_fingerprint = fmt::format("{:016x}", setup.set.identity);
  result.shards = setup.set.shards.size();
  result.shards_covered = fed ? fed->shards_covered : faults.covered();
  result.dataset_bytes = setup.set.bytes;
  result.verified = setup.set.all_recorded();
  result.corrupt_samples =
      faults.close() + setup.set.missing_samples + (fed ? fed->corrupt_samples : 0);
  std::set<std::string> splits;
  for (const ShardFile& shard : setup.set.shards) splits.insert(shard.split());
  result.splits.assign(splits.begin(), splits.end());
}

void doubt_nvjpeg(const BenchSetup& setup, const RunHistory& history,
                  std::vector<std::string>& doubts) {
  const DecodeCounts& decoded = history.decoded;
  if (decoded.offered_to_gpu == 0) return;
  const loading::DecoderCounters nvjpeg = history.feed->cuda_decoders().counters();
  // Without a share, the CPU is meant to take the images that nvJPEG has no time for.
  const std::uint64_t left = setup.devices.gpu_share ? decoded.offered_to_gpu - decoded.on_gpu
                                                     : nvjpeg.refused + nvjpeg.failed;
  if (decoded.on_gpu > 0 && left <= decoded.on_gpu) return;
  doubts.push_back(fmt::format(
      "nvJPEG decoded less than half of the images that it was offered, so this run mostly "
      "measured decoding on the CPU. {}, or pass --decode cpu",
      2 * nvjpeg.failed > left
          ? fmt::format("Its last failure was: {}. Run `shardcheck --images`", nvjpeg.last_failure)
          : "Pack again with --images encode"));
}

/// Adds a doubt for each way in which the run differed from what the demand describes.
void doubt_realism(const BenchSetup& setup, const RunHistory& history, ReplayResult& result) {
  std::vector<std::string>& doubts = result.doubts;
  doubts.insert(doubts.begin(), setup.devices.gaps.begin(), setup.devices.gaps.end());
  if (result.shards < setup.workload.gpus()) {
    doubts.push_back(fmt::format(
        "the {} had to share {}, but each GPU needs its own shard. Pack again with --ranks {}",
        counted(setup.workload.gpus(), "GPU"), counted(result.shards, "shard"),
        setup.workload.gpus()));
  }
  const auto preset_bytes = static_cast<double>(setup.workload.stored_sample_bytes);
  if (result.stored_sample_bytes < least_preset_share * preset_bytes) {
    doubts.push_back(
        fmt::format("the preset assumes samples of {}, but this dataset's samples average only {}. "
                    "Pass your own --batch and --step-time instead of --preset",
                    byte_size(preset_bytes), byte_size(result.stored_sample_bytes)));
  }
  if (setup.devices.direct && !result.gds_direct.value_or(false)) {
    doubts.emplace_back(
        result.gds_direct
            ? "cuFile read through host memory, so GPUDirect Storage was not "
              "measured. Run `gdscheck -p` to see why"
            : "this version of cuFile does not report whether it read directly into GPU memory");
  }
  doubt_nvjpeg(setup, history, doubts);
  if (history.has_loaders() && result.cache == Cache::unknown &&
      history.feed->scanned_shards() < history.feed->unindexed_shards()) {
    doubts.emplace_back(
        "the run read only the shards that had just been indexed, which a file server may have "
        "cached. Run `shardpack index` or `shardpack convert` first, or leave out --duration");
  }
  if (history.met_undecoded_image) {
    doubts.emplace_back(
        "the first samples of the shards had no images, so decoding was turned off, but later "
        "samples do have images. Pass --decode cpu or --decode none");
  } else if (requests_decoding(setup.options) && history.decoded.total() == 0 &&
             setup.devices.gaps.empty()) {
    doubts.push_back(fmt::format(
        "--{0} was given, but no file in the shards has an image extension. Leave out --{0}",
        setup.options.crop ? "crop" : "decode"));
  }
}

ReplayResult replay_once(const ReplayOptions& options, const Runtime& runtime,
                         const std::string& cufile_refusal) {
  const Workload workload = make_workload(options);
  Job job(runtime);
  FindingLog findings;
  const ShardSet set = locate(job, options, findings);

  EngineSelector engines(job);
  ScanSettings scan = choose_scan_settings(job, engines, set, options.warm);
  const bool may_decode = workload.balance || workload.decode != Decode::none;
  DecodeSet decode_set = may_decode ? take_decode_set(job, scan, set) : DecodeSet();
  DeviceConfig devices = choose_devices(options, workload, set, decode_set, cufile_refusal);
  const auto processor = std::make_shared<image::ImageProcessor>(
      ImageOptions{.max_pixels = options.max_pixels}, job.memory_bytes());
  if (!devices.gpus.empty()) scan.enlarge_rings(job);
  const BenchSetup setup{job, options, workload, set, scan, std::move(devices), processor};

  ReplayResult result{.balance = workload.balance,
                      .tuning = initial_tuning(setup),
                      .node = describe_node(set, setup.devices)};
  RunHistory history{FaultTracker(set, findings)};
  std::optional<LoaderFeed> feed;
  if (setup.wants_loaders()) history.feed = &feed.emplace(setup, history, findings);
  const Traffic before = Traffic::so_far();
  Measurements measured = measure(setup, history, decode_set, findings, result);
  std::optional<FeedTotals> fed;
  if (history.has_loaders())
    fed = history.feed->settle(measured.emulated ? *measured.emulated : measured.together);
  describe_runs(setup, measured, result);
  if (scan.is_remote) describe_traffic(set, Traffic::so_far().since(before), result);
  describe_data(setup, history.faults, fed, result);
  result.findings = findings.findings();
  describe_loaders(setup, history, result);
  describe_stages(setup, history, measured, result);
  doubt_realism(setup, history, result);
  decide_verdict(result, runtime.strict);
  if (!result.balance || !measured.alone) return result;

  std::optional<Shrinkage> shrinkage;
  if (result.balance->headroom < ample_headroom) {
    shrinkage =
        probe_shrinking(setup, history, result.tuning.threads, decode_set.samples, *measured.alone);
  }
  result.advice = advise(result, shrinkage);
  return result;
}

}  // namespace

ReplayResult replay(const ReplayOptions& options, const Runtime& runtime) try {
  return replay_once(options, runtime, {});
} catch (const gpu::CuFileError& refusal) {
  // Any shard may be on a file system that cuFile does not take. That is as if it were missing.
  return replay_once(options, runtime, refusal.what());
}

}  // namespace shard
