#include <fmt/core.h>
#include <shard/replay.h>

#include "common/output.h"
#include "common/tool.h"
#include "core/words.h"

namespace shard::cli {
namespace {

constexpr std::size_t lines_per_code = 10;
/// Below this, starting and stopping weigh more than the steady rate.
constexpr double min_telling_seconds = 1;

Json to_json(const ReplayResult& result) {
  constexpr std::array caches{"cold", "warm", "unknown"};
  Json stages = Json::array();
  for (const Stage& stage : result.stages) {
    stages.push_back(
        {{"name", stage.name}, {"measured", stage.measured}, {"detail", stage.detail}});
    if (stage.measured) stages.back()["seconds"] = stage.seconds;
  }
  Json report = {{"verdict", result.ok() ? "measured" : "fail"},
                 {"samples", result.samples},
                 {"corrupt_samples", result.corrupt_samples},
                 {"shards", result.shards},
                 {"bytes", result.bytes},
                 {"seconds", result.seconds},
                 {"samples_per_second", per_second(result.samples, result.seconds)},
                 {"bytes_per_second", per_second(result.bytes, result.seconds)},
                 {"cache", caches.at(static_cast<std::size_t>(result.cache))},
                 {"storage_bytes", result.storage_bytes},
                 {"device", result.device == Device::cuda ? "cuda" : "host"},
                 {"verified", result.verified},
                 {"stages", std::move(stages)}};
  add_findings(report, result.findings);
  return report;
}

std::string describe_cache(const ReplayResult& result) {
  const std::string fetched = byte_size(result.storage_bytes);
  if (result.cache == Cache::cold) {
    return fmt::format("cold: the data came from storage (the kernel fetched {})", fetched);
  }
  if (result.cache == Cache::warm) {
    return "warm: the data came from memory, so this is not the rate of any storage";
  }
  return fmt::format("unknown: {} came from local storage; the rest from a cache or a network",
                     fetched);
}

void print_summary(const ReplayResult& result) {
  print_line(fmt::format("Replayed {} from {} ({}) in {:.2f} s", counted(result.samples, "sample"),
                         counted(result.shards, "shard"), byte_size(result.bytes), result.seconds));
  print_line(
      fmt::format("  rate      {} samples/s, {:.3f} GB/s",
                  grouped(static_cast<std::uint64_t>(per_second(result.samples, result.seconds))),
                  per_second(result.bytes, result.seconds) / 1e9));
  print_line("  cache     " + describe_cache(result));
  for (const Stage& stage : result.stages) {
    print_line(
        stage.measured
            ? fmt::format("  {:<9} {:.2f} s: {}", stage.name, stage.seconds, stage.detail)
            : fmt::format("  {:<9} the GPU stage was not measured: {}", stage.name, stage.detail));
  }
  if (!result.ok()) {
    print_line(fmt::format("FAILED: {} corrupt or lost; {}",
                           counted(result.corrupt_samples, "sample"),
                           count_problems(result.findings)));
  } else {
    print_line(fmt::format("MEASURED: no corrupt sample found{}",
                           result.seconds < min_telling_seconds
                               ? "; the run was too short for its rate to mean much"
                               : ""));
  }
}

int run(int argc, char** argv) {
  Tool tool("shardbench",
            "Replays shards, verified, into pinned GPU buffers and measures the rate. Exits 1 if a "
            "sample\nis corrupt, and 2 if the replay could not run.");
  ReplayOptions options;
  Command command = tool.root();
  command.arguments("DS|SHARDS", options.inputs,
                    "A dataset, or anyone's tars: paths, globs or brace patterns");
  command.choice("--device", options.device,
                 {{"auto", Device::automatic}, {"cuda", Device::cuda}, {"host", Device::host}},
                 "Where the data goes (default: the GPU if there is one)");
  command.choice("--cache", options.warm, {{"cold", false}, {"warm", true}},
                 "Bypass the page cache (the default), or fill it first");
  tool.add_common_options(command);
  command.examples(
      "  shardbench ds\n"
      "  shardbench 'ds/train-*.tar' --cache warm --device host --json");

  return tool.run(argc, argv, [&] {
    const ReplayResult result = tool.perform(replay, options);
    print_findings(result.findings, lines_per_code, stderr);
    if (tool.json()) {
      print_json(to_json(result));
    } else if (tool.quiet()) {
      print_line(rates(result.samples, result.bytes, result.seconds));
    } else {
      print_summary(result);
    }
    return result.ok() ? exit_done : exit_bad_data;
  });
}

}  // namespace
}  // namespace shard::cli

int main(int argc, char** argv) { return shard::cli::run(argc, argv); }
