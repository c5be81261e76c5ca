// Implements describe_stages(): says how each stage ran, and converts its rates to samples/s.
#include "jobs/bench/verdict/stages.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/wording.h"

namespace shard {
namespace {

/// The mean, from the manifest, or else the shards that were read completely, or else all reads.
double stored_sample_bytes(const BenchContext& context, const RunResult& run) {
  const ShardSet& set = context.set;
  if (const auto mean = context.faults.covered_sample_bytes(); mean && !set.all_recorded())
    return *mean;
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

std::string describe_reading(const BenchContext& context, const RunResult& run,
                             std::optional<bool> gds_direct) {
  const std::string rings = fmt::format("{} of {} x {} KiB", counted(run.rings, "ring"),
                                        run.tuning.depth, run.tuning.block_bytes >> 10);
  if (context.route.direct) {
    return fmt::format("cuFile, {}, {}",
                       !gds_direct   ? "not known to be direct"
                       : *gds_direct ? "direct to the GPU"
                                     : "through host memory (compatibility mode)",
                       rings);
  }
  return fmt::format("{}, {}, {}", context.shape.engine->name(),
                     !context.shape.bypass_cache ? "from memory"
                     : context.direct_refused    ? "page cache emptied first (O_DIRECT was refused)"
                                                 : "O_DIRECT",
                     rings);
}

std::string describe_verifying(const BenchContext& context) {
  if (context.route.direct) return "every checksum compared, on the GPU";
  return context.set.all_recorded()
             ? "every header parsed, every checksum compared"
             : "every header parsed; without a manifest there are no checksums to compare";
}

std::string describe_decoding(const BenchContext& context) {
  if (context.route.decode == Decode::none) return context.route.why_no_decoding;
  if (context.decoded.on_cpu + context.decoded.on_gpu == 0) return "no image was met";
  if (context.route.decode == Decode::cpu) {
    return fmt::format("to full-size RGB, on {}", counted(context.tuning.threads, "CPU thread"));
  }
  return fmt::format(
      "nvJPEG {}; {} of {} fell back to the CPU",
      context.decoded.on_hardware ? "on the hardware unit" : "without a hardware unit",
      with_commas(context.decoded.on_cpu),
      counted(context.decoded.on_cpu + context.decoded.on_gpu, "image"));
}

std::string describe_copying(const DeviceConfig& devices) {
  if (devices.gpus.empty()) return devices.why_no_gpu;
  return fmt::format("{}checksummed on {}", devices.direct ? "" : "pinned, asynchronous, ",
                     counted(devices.gpus.size(), "GPU"));
}

Rate in_samples_of(double sample_bytes, double bytes_per_second) {
  return {bytes_per_second / sample_bytes, bytes_per_second};
}

}  // namespace

void describe_stages(const BenchContext& context, const Measurements& measured,
                     ReplayResult& result) {
  const double stored = stored_sample_bytes(context, measured.together);
  const double decoded = measured.together.decoded_sample_bytes;
  result.stored_sample_bytes = stored;
  result.sample_bytes = context.options.demand.sample_bytes
                            ? static_cast<double>(*context.options.demand.sample_bytes)
                        : decoded > 0 ? decoded
                                      : stored;

  const StageSeconds& seconds = measured.main_run().stage_seconds;
  Stage read{"read", true, describe_reading(context, measured.together, result.gds_direct),
             seconds.read};
  Stage verify{"verify", true, describe_verifying(context), seconds.verify};
  Stage decode{"decode", context.decoded.on_cpu + context.decoded.on_gpu > 0,
               describe_decoding(context), seconds.decode};
  Stage copy{"gpu_copy", !context.route.gpus.empty(), describe_copying(context.route),
             seconds.gpu_copy};
  Stage together{"together", true, "all of them at once, at full speed", measured.together.seconds,
                 measured.together.rate()};

  // Smaller samples than a preset's must not lighten its load on the storage.
  const double read_bytes =
      std::max(stored, static_cast<double>(context.workload.stored_sample_bytes));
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
                               : context.workload.stored_bytes_per_second / stored;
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
        copy.measured && gpus > 0 ? static_cast<double>(context.route.gpus.size()) / gpus : 1;
    copy.demand = {share * samples, share * balance->required.bytes_per_second};
  }
  result.stages = {read, verify, decode, copy, together};
}

}  // namespace shard
