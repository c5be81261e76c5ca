// Implements advise(), with one function for each kind of bottleneck.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/wording.h"
#include "formats/common/bytes.h"
#include "jobs/bench/verdict/verdict.h"

namespace shard {
namespace {

std::uint64_t ceil_count(double number) {
  return static_cast<std::uint64_t>(std::clamp(std::ceil(number), 1.0, 1e18));
}

using Advice = std::vector<std::string>;

const Stage& stage_named(const ReplayResult& result, std::string_view name) {
  return *std::ranges::find(result.stages, name, &Stage::name);
}

void on_cores(const ReplayResult& result, Advice& advice) {
  const Stage& decode = stage_named(result, "decode");
  const unsigned cores = std::min(result.tuning.threads, result.node.cpus);
  if (result.decode == Decode::cpu && supply_ratio(decode).value_or(0) > 0) {
    const std::uint64_t needed = ceil_count(cores / *supply_ratio(decode));
    advice.push_back(fmt::format(
        "Decoding needs {} at {} per core{}. This run had {}. {}", counted(needed, "core"),
        sample_rate(decode.supply->samples_per_second / cores),
        result.balance->gpus > 0
            ? fmt::format(", which is {} per GPU",
                          counted(divide_up(needed, result.balance->gpus), "loader worker"))
            : "",
        counted(cores, "core"),
        result.crop
            ? "Further augmentation will need more cores."
            : "If you train on crops, measure with --crop. Augmentation will need more cores."));
  }
  if (decode.falls_short && result.decode == Decode::cpu && result.device == Device::cuda) {
    advice.emplace_back("Try --decode gpu, which decodes on the GPU with nvJPEG.");
  }
  const Stage& verify = stage_named(result, "verify");
  if (verify.falls_short && *supply_ratio(verify) > 0) {
    const std::uint64_t readers = std::min<std::uint64_t>(cores, result.shards);
    advice.push_back(fmt::format(
        "Parsing and verifying need {}, and at least one shard per core. This run used {}.",
        counted(ceil_count(static_cast<double>(readers) / *supply_ratio(verify)), "core"),
        counted(readers, "core")));
  }
}

void on_storage(const ReplayResult& result, Advice& advice) {
  const Stage& read = stage_named(result, "read");
  if (!read.falls_short) return;
  advice.push_back(fmt::format(
      "The storage must deliver {}, but it delivered {}. {}{}.",
      byte_rate(read.demand->bytes_per_second), byte_rate(read.supply->bytes_per_second),
      result.remote
          ? "Move the data nearer to this node, give the Loader a cache_dir on a local disk"
          : "Stripe the shards across more disks",
      result.sweep.empty() ? ", or run with --sweep to look for faster read settings" : ""));
}

void on_link(const ReplayResult& result, Advice& advice) {
  const Stage& copy = stage_named(result, "gpu_copy");
  if (!copy.falls_short) return;
  advice.push_back(
      fmt::format("At this rate the link to the GPU can carry samples of {}, but your samples are "
                  "{}. Send 8-bit or cropped images, and convert "
                  "them on the GPU.",
                  byte_size(copy.supply->bytes_per_second / copy.demand->samples_per_second),
                  byte_size(result.sample_bytes)));
}

void on_contention(const ReplayResult& result, Advice& advice) {
  if (!stage_named(result, "together").falls_short ||
      stage_named(result, result.balance->bottleneck).falls_short)
    return;
  advice.emplace_back(
      "Each stage is fast enough on its own, but together they compete for the CPU cores. Add "
      "cores, or raise "
      "--threads.");
}

/// With enough supply on average, stalls come from bursts or from one rank.
void on_prefetching(const ReplayResult& result, Advice& advice) {
  if (!result.emulation || !result.emulation->slowest_rank || result.balance->headroom < 1 ||
      result.emulation->utilisation > 0.995) {
    return;
  }
  // No prefetching reaches across the end of an epoch.
  if (result.loader && result.emulation->steps > 2 * result.loader->steps) {
    advice.push_back(fmt::format(
        "An epoch has only {}, and a Loader starts each epoch with nothing prefetched. If your "
        "real dataset is larger, measure with that one.",
        counted(result.loader->steps, "step")));
    return;
  }
  const std::uint64_t prefetch =
      result.loader ? result.loader->prefetch : result.balance->prefetch_batches;
  const double worst = result.emulation->stall_worst_seconds;
  advice.push_back(fmt::format(
      "Data arrives fast enough on average, but unevenly. To cover the longest stall "
      "({}), prefetch {} batches per GPU instead of {}.",
      duration(worst), with_commas(prefetch + ceil_count(worst / result.balance->step_seconds)),
      with_commas(prefetch)));
}

void on_shrinking(const ReplayResult& result, const Shrinkage& shrinkage, Advice& advice) {
  const double gain = shrinkage.decode_gain.value_or(1);
  if (shrinkage.stored_share > 0.9 && gain < 1.1) return;
  advice.push_back(fmt::format(
      "Consider packing with --resize {}. In a test on some of your images, that reduced the data "
      "to {:.0f}% of its size{}.",
      Shrinkage::side, 100 * shrinkage.stored_share,
      shrinkage.decode_gain
          ? fmt::format(
                " and made decoding {:.1f} times as fast (about {})", gain,
                sample_rate(gain * stage_named(result, "decode").supply->samples_per_second))
          : ""));
}

void on_shards(const ReplayResult& result, Advice& advice) {
  const bool has_few = result.shards < std::min(result.tuning.threads, 4U);
  if (!has_few || !stage_named(result, "read").falls_short) return;
  advice.push_back(fmt::format(
      "The dataset has only {}, which limits parallel reading. Pack again with more --shards.",
      counted(result.shards, "shard")));
}

}  // namespace

std::vector<std::string> advise(const ReplayResult& result,
                                const std::optional<Shrinkage>& shrinkage) {
  Advice advice;
  on_cores(result, advice);
  on_storage(result, advice);
  on_link(result, advice);
  on_contention(result, advice);
  on_prefetching(result, advice);
  if (shrinkage) on_shrinking(result, *shrinkage, advice);
  on_shards(result, advice);
  return advice;
}

}  // namespace shard
