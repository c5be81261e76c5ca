#include "shardbench/merged_report.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/format.h"
#include "formats/common/text.h"
#include "shardbench/certificate.h"

namespace shard::cli {
namespace {

std::uint64_t sum_of(const Merged& merged, const char* key) {
  std::uint64_t sum = 0;
  for (const NodeResult& node : merged.nodes) sum += node.whole[key].get<std::uint64_t>();
  return sum;
}

bool any_has(const Merged& merged, const char* key, const char* value) {
  return std::ranges::any_of(merged.nodes,
                             [&](const NodeResult& node) { return node.whole[key] == value; });
}

std::string merged_headline(const Merged& merged) {
  const std::string nodes = counted(merged.nodes.size(), "node");
  const auto with_verdict = std::ranges::count(merged.nodes, merged.verdict, &NodeResult::verdict);
  const std::string slowest = "; the slowest is " + name_of(merged.nodes.front());
  switch (merged.verdict) {
    case Verdict::fail:
      return fmt::format("{} of {} failed{}", with_verdict, nodes, slowest);
    case Verdict::inconclusive:
      return fmt::format("nothing failed, but {} of {} proved nothing{}", with_verdict, nodes,
                         slowest);
    case Verdict::pass:
      return fmt::format("each of {} meets its demand{}{}{}", nodes,
                         merged.concurrent ? "" : " when it runs alone",
                         any_has(merged, "device", "host") ? ", the copy to a GPU aside" : "",
                         slowest);
    default:
      return fmt::format("no corrupt sample found on {}{}", nodes, slowest);
  }
}

std::vector<Row> node_table(const Merged& merged) {
  const bool has_demand = merged.nodes.front().headroom.has_value();
  std::vector<Row> rows{{"node", "verdict", "samples/s", "bytes/s", "cache"}};
  if (has_demand) rows[0].insert(rows[0].end(), {"headroom", "GPUs busy", "bottleneck"});
  for (const NodeResult& node : merged.nodes) {
    Row& row = rows.emplace_back(Row{name_of(node), name_of(node.verdict),
                                     rounded(node.rate.samples_per_second),
                                     byte_rate(node.rate.bytes_per_second), node.whole["cache"]});
    if (!has_demand) continue;
    row.insert(row.end(), {rounded(node.headroom.value_or(0)) + "x",
                           node.utilisation ? percent(*node.utilisation) : "-", node.bottleneck});
  }
  return rows;
}

std::vector<Row> facts(const Merged& merged) {
  const NodeResult& slowest = merged.nodes.front();
  return {{"pace", fmt::format("{}, {}: the lowest rate, on every node",
                               sample_rate(merged.pace.samples_per_second),
                               byte_rate(merged.pace.bytes_per_second))},
          {"timing", merged.concurrent ? "the nodes ran at the same time"
                                       : "the nodes did not run at the same time, so storage that "
                                         "they share was never under the load of all"},
          {"dataset", "fingerprint " + slowest.whole["whole_fingerprint"].get<std::string>()},
          {"slowest ran", slowest.whole["command"]}};
}

}  // namespace

void print_summary(const Merged& merged, bool briefly) {
  if (!briefly) {
    print_table(node_table(merged));
    print_table(facts(merged));
  }
  print_line(fmt::format("{}: {}", ascii_upper(name_of(merged.verdict)), merged_headline(merged)));
  for (const std::string& reason : merged.reasons) print_line("  - " + reason);
}

void print_as_json(const Merged& merged, const Occasion& occasion,
                   const std::optional<Error>& error) {
  const NodeResult& slowest = merged.nodes.front();
  Json report = {
      {"verdict", name_of(merged.verdict)},
      {"reasons", merged.reasons},
      {"samples", sum_of(merged, "samples")},
      {"bytes", sum_of(merged, "bytes")},
      {"corrupt_samples", sum_of(merged, "corrupt_samples")},
      {"samples_per_second", merged.pace.samples_per_second},
      {"bytes_per_second", merged.pace.bytes_per_second},
      {"cache", any_has(merged, "cache", "warm")      ? "warm"
                : any_has(merged, "cache", "unknown") ? "unknown"
                                                      : "cold"},
      {"device", any_has(merged, "device", "host") ? "host" : "cuda"},
      {"concurrent", merged.concurrent},
      {"slowest", {{"host", slowest.host}, {"part", slowest.part.index}, {"file", slowest.file}}}};
  for (const char* key : {"required_samples_per_second", "required_bytes_per_second"}) {
    const Json required = slowest.whole.value(key, Json());
    if (required.is_number())
      report[key] = required.get<double>() * static_cast<double>(merged.nodes.size());
  }
  for (const char* key : {"bottleneck", "headroom", "stages", "whole_fingerprint"}) {
    if (slowest.whole.contains(key)) report[key] = slowest.whole[key];
  }
  report.update({{"command", occasion.command}, {"time", occasion.time}, {"nodes", Json::array()}});
  for (const NodeResult& node : merged.nodes) report["nodes"].push_back(node.whole);
  if (error) add_error(report, *error);
  print_json(std::move(report));
}

std::string make_certificate(const Merged& merged, const Occasion& occasion) {
  Page page(
      fmt::format("shardbench on {}, {}", counted(merged.nodes.size(), "node"), occasion.time));
  add_banner(page, merged.verdict, merged_headline(merged));
  page.add_list(merged.verdict == Verdict::fail ? "Why it failed" : "Why it is not proven",
                merged.reasons);
  page.add_heading("Nodes, from the slowest");
  add_headed_table(page, node_table(merged));
  page.add_heading("Together");
  page.add_table({}, facts(merged));
  page.add_heading("Command");
  page.add_code(occasion.command);
  return page.html();
}

}  // namespace shard::cli
