// shardbench: declares its options, and runs replay() or merges several nodes' results.
#include <shard/replay.h>

#include <ctime>

#include "base/message.h"
#include "base/wording.h"
#include "common/output.h"
#include "common/quantities.h"
#include "common/tool.h"
#include "io/file.h"
#include "shardbench/certificate.h"
#include "shardbench/json.h"
#include "shardbench/merged_report.h"

namespace shard::cli {
namespace {

constexpr std::size_t lines_per_code = 10;

/// The library checks the ranges.
std::uint64_t parse_positive(std::string_view text) { return parse_count(text, 1); }
double parse_seconds(std::string_view text) { return parse_time(text, true); }
/// A bare 45 could be meant as milliseconds, and would make a demand that any node meets.
double parse_step_time(std::string_view text) { return parse_time(text, false); }

void add_demand_options(Command& command, Demand& demand) {
  std::vector<std::string> names;
  for (const Preset& preset : presets()) names.emplace_back(preset.name);
  command.group("Required speed (the demand)");
  command.value("--gpus", "N", demand.gpus, parse_positive, "Number of GPUs to feed (default: 1)");
  command.value("--batch", "N", demand.batch, parse_positive, "Batch size per GPU");
  command.value("--step-time", "TIME", demand.step_seconds, parse_step_time,
                "GPU time for one training step, such as 45ms");
  command.value("--sample-bytes", "SIZE", demand.sample_bytes, parse_size,
                "Size of a sample when it is copied to the GPU (default: measured)");
  command.value(
      "--preset", "NAME", demand.preset, std::identity(),
      "Take the batch size and step time from an MLPerf Storage workload: " + joined(names, ", "));
  command.value("--need", "RATE", demand.stored_bytes_per_second, parse_byte_rate,
                "Required read rate, such as 2GB/s. Use instead of --batch and --step-time");
  command.value("--min-utilisation,--min-utilization", "PERCENT", demand.min_utilisation,
                parse_share, "Lowest GPU utilisation that passes (default: 90%, or the preset's)");
  command.value("--prefetch", "N", demand.prefetch_batches, parse_positive,
                "Number of batches to prefetch per GPU (default: 8)");
}

void add_device_options(Command& command, ReplayOptions& options) {
  command.group("Data path");
  command.value("--split", "NAME", options.split, std::identity(),
                "Read only this split (default: all splits, as one dataset)");
  command.choice("--device", options.device,
                 {{"auto", Device::automatic}, {"cuda", Device::cuda}, {"host", Device::host}},
                 "Copy the data to the GPUs (cuda), or stop at host memory (host). Default: auto, "
                 "which uses GPUs if there are any");
  command.choice(
      "--decode", options.decode,
      {{"none", Decode::none}, {"cpu", Decode::cpu}, {"gpu", Decode::gpu}},
      "Where to decode images (default: cpu with --batch, --preset or --crop, otherwise none)");
  command.value("--crop", "N", options.crop, parse_positive,
                "Decode a random resized crop of N x N pixels with a random flip, as in training "
                "(default: decode at full size)");
  command.flag("--gds", options.gds,
               "Read directly into GPU memory with GPUDirect Storage (cuFile)");
  command.choice("--cache", options.warm, {{"cold", false}, {"warm", true}},
                 "Bypass the page cache (cold, the default), or fill it first (warm)");
  add_max_pixels(command, options.max_pixels);
}

void add_measuring_options(Command& command, ReplayOptions& options,
                           std::optional<std::string>& report) {
  command.group("Measuring");
  command.value("--duration", "TIME", options.duration_seconds, parse_seconds,
                "Run for this long, repeating the data if needed (default: read all the "
                "data once. With a demand, run for at least 10 s)");
  command.value("--warm-up,--warmup", "TIME", options.warm_up_seconds, parse_seconds,
                "Warm-up time before measuring (default: 10% of a timed run, at most 3s)");
  command.value("--repeats", "N", options.repeats, parse_positive,
                "Number of intervals to compare in a timed run (default: 5). In an untimed run, "
                "number of passes over the data");
  command.flag("--stages", options.stages,
               "Also time each stage separately (always on with a demand or --report)");
  command.flag("--sweep", options.sweep,
               "Find the fastest block size, depth and thread count, and use them");
  command.value("--block-size", "SIZE", options.block_bytes, parse_size,
                "Size of each read (default: 1M on a disk, 4M with a GPU)");
  command.value("--depth", "N", options.depth, parse_positive,
                "Number of blocks that each reading thread buffers (default: up to 16)");
  command.value("--report", "FILE.html", report, std::identity(),
                "Write the result as a self-contained HTML page");
}

std::string utc_now() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%FT%TZ", gmtime_r(&now, &parts))};
}

int exit_code(Verdict verdict) {
  if (verdict == Verdict::fail) return exit_bad_data;
  return verdict == Verdict::inconclusive ? exit_unproven : exit_done;
}

int conclude(Verdict verdict, const std::optional<Error>& report_failure) {
  if (!report_failure) return exit_code(verdict);
  print_line(std::string("shardbench: ") + report_failure->what(), stderr);
  return exit_could_not_run;
}

int bench(Tool& tool, const ReplayOptions& options, Invocation invocation,
          const std::optional<std::string>& report) {
  const ReplayResult result = tool.perform(replay, options);
  invocation.end_unix_seconds = static_cast<double>(nanoseconds_now()) / 1e9;
  print_findings(result.findings, lines_per_code, stderr);
  const std::optional<Error> failure =
      report ? write_report(*report, make_certificate(result, invocation)) : std::nullopt;
  if (tool.json()) {
    print_as_json(result, invocation, failure);
  } else if (tool.quiet()) {
    print_briefly(result, invocation);
  } else {
    print_summary(result, invocation);
  }
  return conclude(result.verdict, failure);
}

int merge(const Tool& tool, const ReplayOptions& options, const Invocation& invocation,
          const std::optional<std::string>& report) {
  const Demand& demand = options.demand;
  const bool has_demand = !demand.preset.empty() || demand.gpus || demand.batch ||
                          demand.step_seconds || demand.stored_bytes_per_second ||
                          demand.sample_bytes || demand.min_utilisation || demand.prefetch_batches;
  require_usage(!has_demand && options.part == Part() && !options.split && !options.crop,
                "<merge> takes the demand and the parts from the nodes' results. Pass options such "
                "as <gpus> and <part> to the run on each node instead");
  const MergedResults merged = merge_results(options.inputs, tool.strict());
  const std::optional<Error> failure =
      report ? write_report(*report, make_certificate(merged, invocation)) : std::nullopt;
  if (tool.json()) {
    print_as_json(merged, invocation, failure);
  } else {
    print_summary(merged, tool.quiet());
  }
  return conclude(merged.cluster.verdict, failure);
}

int run(int argc, char** argv) {
  Tool tool("shardbench",
            "Measures whether this node can read, verify and decode shards fast enough to feed its "
            "GPUs.\nExit codes: 0 passed or measured, 1 too slow or corrupt data, 2 could not run, "
            "3 inconclusive.");
  ReplayOptions options;
  std::optional<std::string> report;
  bool merges = false;
  Command command = tool.root();
  command.arguments("DS|SHARDS", options.inputs,
                    "Dataset folder, or shards of any format (paths, globs or brace patterns)");
  add_demand_options(command, options.demand);
  add_device_options(command, options);
  add_measuring_options(command, options, report);
  command.group("Many nodes");
  command.value("--part", "I/N", options.part, parse_part,
                "Read only every Nth shard, starting at shard I (0 to N-1)");
  command.flag("--merge", merges,
               "Combine the --json results of several nodes. Pass the result files instead of DS");
  tool.add_common_options(command);
  command.examples(
      "  shardbench ds\n"
      "  shardbench ds --gpus 8 --batch 256 --step-time 45ms --duration 60s --report node.html\n"
      "  shardbench ds --split train --crop 224 --gpus 8 --batch 256 --step-time 45ms\n"
      "  shardbench ds --gpus 4 --preset resnet50-h100 --device host\n"
      "  shardbench 'ds/train-*.tar' --need 2GB/s --sweep --json\n"
      "  shardbench --merge node-*.json --report cluster.html");

  return tool.run(argc, argv, [&] {
    const Invocation invocation{command_of(argc, argv), utc_now(), tool.strict()};
    if (report) require_report_path(*report);
    options.stages = options.stages || report;
    options.limits_loaders = tool.has_memory();
    return merges ? merge(tool, options, invocation, report)
                  : bench(tool, options, invocation, report);
  });
}

}  // namespace
}  // namespace shard::cli

int main(int argc, char** argv) { return shard::cli::run(argc, argv); }
