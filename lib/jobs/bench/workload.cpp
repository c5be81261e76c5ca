// Implements make_workload() and presets(): validates ReplayOptions, and fills in the defaults.
#include "jobs/bench/workload.h"

#include <algorithm>
#include <array>

#include "base/memory/buffer.h"
#include "base/message.h"
#include "base/wording.h"
#include "formats/common/text.h"

namespace shard {
namespace {

/// From the workload files and rules of github.com/mlcommons/storage.
constexpr auto all_presets = std::to_array<Preset>({
    {"resnet50-h100", "MLPerf Storage v2.0: ResNet-50 on H100", 400, 0.224, 114'660, 0.90},
    {"resnet50-a100", "MLPerf Storage v2.0: ResNet-50 on A100", 400, 0.435, 114'660, 0.90},
    {"unet3d-h100", "MLPerf Storage v2.0: 3D U-Net on H100", 7, 0.323, 146'600'628, 0.90},
    {"cosmoflow-h100", "MLPerf Storage v2.0: CosmoFlow on H100", 1, 0.0035, 2'828'486, 0.70},
    {"retinanet-b200", "MLPerf Storage v3.0: RetinaNet on B200", 24, 0.04755, 322'957, 0.85},
});

constexpr double day_seconds = 86'400;

/// Refuses a NaN too.
template <class T>
void require_within(const std::optional<T>& value, double least, double most,
                    std::string_view option, std::string_view range) {
  const auto number = static_cast<double>(value.value_or(T{}));
  require_usage(!value || (number >= least && number <= most), "<{}> must be {}", option, range);
}

void require_ranges(const ReplayOptions& options) {
  const Demand& demand = options.demand;
  require_within(demand.gpus, 1, 1e6, "gpus", "from 1 to 1,000,000");
  require_within(demand.batch, 1, 1e9, "batch", "from 1 to 1,000,000,000");
  require_within(demand.step_seconds, 1e-6, 3600, "step_time", "from 1us to 1h");
  require_within(demand.stored_bytes_per_second, 1, 1e18, "need", "at least 1B/s");
  require_within(demand.sample_bytes, 1, 0x1p40, "sample_bytes", "from 1 byte to 1T");
  require_within(demand.min_utilisation, 0.01, 1, "min_utilisation", "from 1% to 100%");
  require_within(demand.prefetch_batches, 1, 1e5, "prefetch", "from 1 to 100,000");
  require_within(options.duration_seconds, 1e-3, 30 * day_seconds, "duration", "from 1ms to 720h");
  require_within(options.warm_up_seconds, 0, day_seconds, "warm_up", "at most 24h");
  require_within(options.repeats, 1, 50, "repeats", "from 1 to 50");
  require_within(options.crop, 1, 16'384, "crop", "from 1 to 16,384");
  require_within(options.depth, 1, 1024, "depth", "from 1 to 1,024");
  require_within(options.block_bytes, 0x1p14, 0x1p28, "block_size", "from 16K to 256M");
  require_usage(
      options.block_bytes.value_or(0) % page_bytes == 0,
      "<block_size> must be a multiple of 4K for direct I/O. Use binary units: write 1M, not 1MB");
}

void require_compatible_devices(const ReplayOptions& options) {
  const bool is_host = options.device == Device::host;
  require_usage(!is_host || (!options.gds && options.decode != Decode::gpu),
                "<{}> needs a GPU, so it cannot be used with <device host>",
                options.gds ? "gds" : "decode gpu");
  require_usage(!options.crop || (!options.gds && options.decode != Decode::none),
                "<crop> decodes images, so it cannot be used with <{}>. Leave out one of the two",
                options.gds ? "gds" : "decode none");
  require_usage(!options.gds || !requests_decoding(options),
                "<gds> bypasses host memory, but both decoders read their input from host memory. "
                "Leave out <decode>");
  require_usage(!options.gds || !options.warm,
                "<gds> bypasses the page cache, so it cannot be used with <cache warm>");
}

const Preset* find_preset(const std::string& name) {
  if (name.empty()) return nullptr;
  std::vector<std::string> names;
  for (const Preset& preset : all_presets) {
    if (preset.name == ascii_lower(name)) return &preset;
    names.emplace_back(preset.name);
  }
  throw_usage_error("",
                    message("unknown preset '{}'. The presets are: {}", name, joined(names, ", ")));
}

std::optional<Balance> resolve_demand(const Demand& demand, const Preset* preset) {
  const bool has_gpus = preset != nullptr || demand.gpus || demand.batch || demand.step_seconds;
  if (!has_gpus) {
    require_usage(!demand.min_utilisation && !demand.prefetch_batches,
                  "<min_utilisation> and <prefetch> apply only to emulated GPUs. Add <batch> and "
                  "<step_time>, or <preset>");
    if (demand.stored_bytes_per_second) return Balance();
    require_usage(!demand.sample_bytes,
                  "<sample_bytes> applies only when you describe a training job. Add <batch> and "
                  "<step_time>, or <preset>");
    return std::nullopt;
  }
  require_usage(!demand.stored_bytes_per_second,
                "<need> cannot be used with <gpus>, <batch>, <step_time> or <preset>. Give either "
                "a byte rate or a training job");
  require_usage(preset != nullptr || (demand.batch && demand.step_seconds),
                "a training job needs both <batch> and <step_time>, for example <gpus 8> <batch "
                "256> <step_time 45ms>. You can also use <preset>");
  require_usage(preset == nullptr || (!demand.batch && !demand.step_seconds),
                "<preset> already sets the batch size and the step time. Leave out <batch> and "
                "<step_time>, or leave out <preset>");
  const Preset own{.batch = demand.batch.value_or(0),
                   .step_seconds = demand.step_seconds.value_or(0),
                   .min_utilisation = 0.9};
  const Preset& chosen = preset != nullptr ? *preset : own;
  Balance balance{.workload = std::string(chosen.label),
                  .gpus = demand.gpus.value_or(1),
                  .batch = chosen.batch,
                  .step_seconds = chosen.step_seconds,
                  .prefetch_batches = demand.prefetch_batches.value_or(8),
                  .min_utilisation = demand.min_utilisation.value_or(chosen.min_utilisation)};
  if (preset != nullptr && balance.min_utilisation != preset->min_utilisation) {
    balance.workload += ", with a different utilisation threshold";
  }
  return balance;
}

RunSchedule make_schedule(const ReplayOptions& options, const std::optional<Balance>& balance) {
  const double step_seconds = balance ? balance->step_seconds : 0;
  const double main_seconds = options.duration_seconds.value_or(
      std::clamp(1.1 * min_proof_steps * step_seconds, 2 * min_proof_seconds, 30.0));
  const bool timed = options.duration_seconds || balance;
  RunSchedule schedule{.warm_up_seconds = options.warm_up_seconds.value_or(
                           timed ? std::min(main_seconds / 10, 3.0) : 0),
                       .probe_seconds = std::clamp(main_seconds / 10, 0.2, 5.0),
                       .repeats = options.repeats.value_or(timed ? 5 : 1)};
  if (!timed) {
    schedule.together.passes = schedule.repeats;
    return schedule;
  }
  schedule.together = {main_seconds, options.duration_seconds ? 0U : 1U};
  if (step_seconds > 0) {
    schedule.together.seconds = 2 * schedule.probe_seconds;
    schedule.emulated.seconds = main_seconds;
  }
  return schedule;
}

}  // namespace

std::span<const Preset> presets() { return all_presets; }

Workload make_workload(const ReplayOptions& options) {
  require_ranges(options);
  require_compatible_devices(options);
  const Preset* preset = find_preset(options.demand.preset);
  const std::optional<Balance> balance = resolve_demand(options.demand, preset);
  Workload workload{balance, options.demand.stored_bytes_per_second.value_or(0),
                    preset != nullptr ? preset->stored_sample_bytes : 0,
                    make_schedule(options, balance), options.decode};
  if (options.decode == Decode::automatic) {
    const bool decodes = options.crop || (workload.gpus() > 0 && !options.gds);
    workload.decode = decodes ? Decode::cpu : Decode::none;
  }
  return workload;
}

}  // namespace shard
