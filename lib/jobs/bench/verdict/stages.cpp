// Implements describe_stages(): says how each stage ran, and converts its rates to samples/s.
#include "jobs/bench/verdict/stages.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/wording.h"
#include "jobs/bench/feed/loader_feed.h"

namespace shard {
namespace {

/// The mean, from the manifest, or else the shards that were read completely, or else all reads.
double stored_sample_bytes(const ShardSet& set, const FaultTracker& faults, const RunResult& run) {
  if (const auto mean = faults.covered_sample_bytes(); mean && !set.all_recorded()) return *mean;
  std::uint64_t bytes = run.bytes;
  std::uint64_t samples = run.samples_read;
  if (set.all_recorded()) {
    bytes = samples = 0;
    for (const ShardFile& shard : set.shards) {
      bytes += shard.recorded->bytes;
      samples += shard.recorded->samples;
    }
  }
  return static_cast<double>(std::max<std::uint64_t>(bytes, 1)) /
         static_cast<double>(std::max<std::uint64_t>(samples, 1));
}

/// The stage is timed alone by block rings, so Loaders are named only if it was not.
std::string describe_reading(const BenchSetup& setup, bool direct_refused, bool was_timed_alone,
                             const ReplayResult& result) {
  const std::optional<bool> gds_direct = result.gds_direct;
  const std::string rings =
      result.loader && !was_timed_alone
          ? "waiting for " + counted(result.loader->ranks, "Loader")
          : fmt::format("{} x {} blocks x {} KiB", counted(setup.rings(result.tuning), "reader"),
                        result.tuning.depth, result.tuning.block_bytes >> 10);
  if (setup.devices.direct) {
    return fmt::format(
        "cuFile, {}, {}{}",
        !gds_direct   ? "not known to be direct"
        : *gds_direct ? "direct to the GPU"
                      : "through host memory (compatibility mode)",
        setup.devices.direct->has_unregistered_buffers() ? "unregistered buffers, " : "", rings);
  }
  if (setup.scan.is_remote) return "ranged requests, " + rings;
  return fmt::format("{}, {}, {}", setup.scan.engine->name(),
                     !setup.scan.bypass_cache ? "from memory"
                     : direct_refused         ? "page cache emptied first (O_DIRECT was refused)"
                                              : "O_DIRECT",
                     rings);
}

std::string describe_verifying(const BenchSetup& setup) {
  if (setup.devices.direct) return "all checksums compared on the GPU";
  return setup.set.all_recorded()
             ? "all headers parsed, all checksums compared"
             : "all headers parsed, but no checksums compared (there is no manifest)";
}

std::string describe_decoding(const DeviceConfig& devices, const RunHistory& history,
                              const ReplayResult& result) {
  const DecodeCounts& counts = history.decoded;
  if (devices.decode == Decode::none) return devices.why_no_decoding;
  if (counts.total() == 0) return "no image was found";
  const std::string output =
      result.crop ? fmt::format("random crops of {0} x {0}", *result.crop) : "full-size RGB";
  if (history.feed->cuda_decoders().size() == 0)
    return fmt::format("to {}, on {}", output, counted(result.tuning.threads, "CPU thread"));
  const loading::DecoderCounters nvjpeg = history.feed->cuda_decoders().counters();
  std::string text =
      fmt::format("to {}, by {}. The CPU decoded {} of {}", output, nvjpeg.jpeg.description,
                  with_commas(counts.on_cpu), counted(counts.total(), "image"));
  if (nvjpeg.failed > 0) {
    text += fmt::format(". nvJPEG failed on {} (last with: {})", with_commas(nvjpeg.failed),
                        nvjpeg.last_failure);
  }
  return text;
}

std::string describe_copying(const DeviceConfig& devices) {
  if (devices.gpus.empty()) return devices.why_no_gpu;
  return fmt::format("{}checksummed on {}{}", devices.direct ? "" : "pinned, asynchronous, ",
                     counted(devices.gpus.size(), "GPU"),
                     devices.decode == Decode::gpu ? ", except for the images" : "");
}

Rate in_samples_of(double sample_bytes, double bytes_per_second) {
  return {bytes_per_second / sample_bytes, bytes_per_second};
}

}  // namespace

void describe_stages(const BenchSetup& setup, const RunHistory& history,
                     const Measurements& measured, ReplayResult& result) {
  const double stored = stored_sample_bytes(setup.set, history.faults, measured.together);
  const double decoded = measured.together.decoded_sample_bytes;
  result.stored_sample_bytes = stored;
  result.sample_bytes = setup.options.demand.sample_bytes
                            ? static_cast<double>(*setup.options.demand.sample_bytes)
                        : decoded > 0 ? decoded
                                      : stored;

  const StageSeconds& seconds = measured.main_run().stage_seconds;
  Stage read{"read", true,
             describe_reading(setup, history.direct_refused, measured.alone.has_value(), result),
             seconds.read};
  Stage verify{"verify", true, describe_verifying(setup), seconds.verify};
  Stage decode{"decode", history.decoded.total() > 0,
               describe_decoding(setup.devices, history, result), seconds.decode};
  Stage copy{"gpu_copy", !setup.devices.gpus.empty(), describe_copying(setup.devices),
             seconds.gpu_copy};
  Stage together{"together", true,
                 result.loader ? "all stages at once in Loaders, at full speed"
                               : "all stages at once, at full speed",
                 measured.together.seconds,
                 measured.emulated ? measured.together.steady_rate() : measured.together.rate()};

  // Smaller samples than a preset's must not lighten its load on the storage.
  const double read_bytes =
      std::max(stored, static_cast<double>(setup.workload.stored_sample_bytes));
  if (const std::optional<Probes>& alone = measured.alone) {
    read.supply = in_samples_of(read_bytes, alone->read);
    if (alone->verify) verify.supply = in_samples_of(stored, *alone->verify);
    if (alone->decode) {
      decode.supply = {alone->decode->stored_bytes_per_second / stored,
                       alone->decode->decoded_bytes_per_second};
    }
    if (alone->link) copy.supply = in_samples_of(result.sample_bytes, *alone->link);
  }

  if (std::optional<Balance>& balance = result.balance) {
    const auto gpus = static_cast<double>(balance->gpus);
    const double samples = gpus > 0
                               ? gpus * static_cast<double>(balance->batch) / balance->step_seconds
                               : setup.workload.stored_bytes_per_second / stored;
    const auto demand_of = [&](double sample_bytes) {
      return Rate{samples, samples * sample_bytes};
    };
    balance->required = demand_of(result.sample_bytes);
    read.demand = demand_of(read_bytes);
    verify.demand = together.demand = demand_of(stored);
    if (decode.supply && decode.supply->samples_per_second > 0) {
      decode.demand =
          demand_of(decode.supply->bytes_per_second / decode.supply->samples_per_second);
    }
    // If fewer GPUs are present than are emulated, their links carry only their share.
    const double share =
        copy.measured && gpus > 0 ? static_cast<double>(setup.devices.gpus.size()) / gpus : 1;
    copy.demand = {share * samples, share * balance->required.bytes_per_second};
  }
  result.stages = {read, verify, decode, copy, together};
}

}  // namespace shard
