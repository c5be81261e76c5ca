// Describes merged results in words and tables, and sums the nodes' figures for the JSON.
#include "shardbench/merged_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/wording.h"
#include "formats/common/text.h"
#include "shardbench/call_text.h"
#include "shardbench/certificate.h"

namespace shard::cli {
namespace {

std::uint64_t sum_of(const MergedResults& merged, const char* key) {
  std::uint64_t sum = 0;
  for (const NodeResult& node : merged.nodes) sum += node.json[key].get<std::uint64_t>();
  return sum;
}

bool any_has(const MergedResults& merged, const char* key, const char* value) {
  return std::ranges::any_of(merged.nodes,
                             [&](const NodeResult& node) { return node.json[key] == value; });
}

/// A sentence about the nodes that completed no step. Empty if there are none.
std::string no_step_note(const MergedResults& merged) {
  const auto first = std::ranges::find_if(merged.nodes, &NodeResult::completed_no_step);
  if (first == merged.nodes.end()) return {};
  return fmt::format("{} of {} completed no step, including {}",
                     std::ranges::count_if(merged.nodes, &NodeResult::completed_no_step),
                     counted(merged.nodes.size(), "node"), to_string(first->run));
}

std::string describe_verdict(const MergedResults& merged) {
  const std::string nodes = counted(merged.nodes.size(), "node");
  const auto with_verdict = std::ranges::count_if(merged.nodes, [&](const NodeResult& node) {
    return node.run.verdict == merged.cluster.verdict;
  });
  switch (merged.cluster.verdict) {
    case Verdict::fail:
      return fmt::format("{} of {} failed", with_verdict, nodes);
    case Verdict::inconclusive:
      return fmt::format("nothing failed, but the run was inconclusive on {} of {}", with_verdict,
                         nodes);
    case Verdict::pass:
      return fmt::format(
          "{} of {} met the demand{}{}", with_verdict, nodes,
          merged.cluster.concurrent ? "" : ", but they did not run at the same time",
          any_has(merged, "device", "host") ? ". The copy to the GPU was not measured" : "");
    default:
      return "no corrupt sample was found on " + nodes;
  }
}

/// Empty unless the nodes read several splits.
std::string splits_note(const MergedResults& merged) {
  std::set<std::string> splits;
  for (const NodeResult& node : merged.nodes) splits.insert(node.splits.begin(), node.splits.end());
  return splits_of({splits.begin(), splits.end()});
}

std::string merged_headline(const MergedResults& merged) {
  std::string text = fmt::format("{}. The slowest node is {}", describe_verdict(merged),
                                 to_string(merged.nodes.front().run));
  for (const std::string& note : {no_step_note(merged), splits_note(merged)}) {
    if (!note.empty()) text += ". " + note;
  }
  return text;
}

std::vector<TextRow> node_table(const MergedResults& merged) {
  const bool has_demand = merged.nodes.front().run.headroom.has_value();
  std::vector<TextRow> rows{{"node", "verdict", "samples/s", "bytes/s", "cache"}};
  if (has_demand) rows[0].insert(rows[0].end(), {"headroom", "utilisation", "bottleneck"});
  for (const NodeResult& node : merged.nodes) {
    TextRow& row = rows.emplace_back(
        TextRow{to_string(node.run), name_of(node.run.verdict),
                node.completed_no_step ? "-" : rounded(node.run.rate.samples_per_second),
                byte_rate(node.run.rate.bytes_per_second), node.json["cache"]});
    if (!has_demand) continue;
    const std::string utilisation = node.utilisation ? percent(*node.utilisation) : "-";
    row.insert(row.end(),
               {times(node.run.headroom.value_or(0)),
                node.completed_no_step ? "no step completed" : utilisation, node.bottleneck});
  }
  return rows;
}

std::string total_rate_of(const MergedResults& merged) {
  if (const std::string no_step = no_step_note(merged); !no_step.empty())
    return "not measured, because " + no_step;
  return fmt::format("{}, {} (the lowest node rate times the number of nodes)",
                     sample_rate(merged.cluster.rate.samples_per_second),
                     byte_rate(merged.cluster.rate.bytes_per_second));
}

/// The slowest node's call. A node that has none speaks for all, since its run is part of the
/// whole.
CallText merged_call(const MergedResults& merged) {
  const auto without = std::ranges::find(merged.nodes, "", &NodeResult::loader_call);
  const NodeResult& chosen = without != merged.nodes.end() ? *without : merged.nodes.front();
  std::vector<std::string> notes = chosen.loader_notes;
  const auto other = std::ranges::find_if(
      merged.nodes, [&](const NodeResult& node) { return node.loader_call != chosen.loader_call; });
  if (!chosen.loader_call.empty() && other != merged.nodes.end()) {
    notes.push_back(fmt::format("this is the call of the slowest node. On {}, it was {}",
                                to_string(other->run), other->loader_call));
  }
  std::uint64_t ranks = 0;
  for (const NodeResult& node : merged.nodes) ranks += node.ranks;
  return describe_call(chosen.loader_call, std::move(notes), ranks);
}

std::vector<TextRow> facts(const MergedResults& merged) {
  const NodeResult& slowest = merged.nodes.front();
  return {
      {"total rate", total_rate_of(merged)},
      {"timing", merged.cluster.concurrent ? "the nodes ran at the same time"
                                           : "the nodes did not run at the same time, so shared "
                                             "storage was not tested under their combined load"},
      {"dataset", "fingerprint " + slowest.run.whole_fingerprint},
      {"slowest node ran", slowest.json["command"]}};
}

}  // namespace

void print_summary(const MergedResults& merged, bool briefly) {
  if (!briefly) {
    print_table(node_table(merged));
    print_table(facts(merged));
    print_call(merged_call(merged));
  }
  print_line(
      fmt::format("{}: {}", ascii_upper(name_of(merged.cluster.verdict)), merged_headline(merged)));
  for (const std::string& reason : merged.cluster.reasons) print_line("  - " + reason);
}

void print_as_json(const MergedResults& merged, const Invocation& invocation,
                   const std::optional<Error>& error) {
  const NodeResult& slowest = merged.nodes.front();
  Json report = {{"verdict", name_of(merged.cluster.verdict)},
                 {"reasons", merged.cluster.reasons},
                 {"samples", sum_of(merged, "samples")},
                 {"bytes", sum_of(merged, "bytes")},
                 {"corrupt_samples", sum_of(merged, "corrupt_samples")},
                 {"samples_per_second", merged.cluster.rate.samples_per_second},
                 {"bytes_per_second", merged.cluster.rate.bytes_per_second},
                 {"cache", any_has(merged, "cache", "warm")      ? "warm"
                           : any_has(merged, "cache", "unknown") ? "unknown"
                                                                 : "cold"},
                 {"device", any_has(merged, "device", "host") ? "host" : "cuda"},
                 {"concurrent", merged.cluster.concurrent},
                 {"slowest",
                  {{"host", slowest.run.host},
                   {"part", slowest.run.part.index},
                   {"file", slowest.run.origin}}}};
  for (const char* key : {"required_samples_per_second", "required_bytes_per_second"}) {
    const Json required = slowest.json.value(key, Json());
    if (required.is_number())
      report[key] = required.get<double>() * static_cast<double>(merged.nodes.size());
  }
  for (const char* key : {"bottleneck", "headroom", "stages", "whole_fingerprint"}) {
    if (slowest.json.contains(key)) report[key] = slowest.json[key];
  }
  const CallText call = merged_call(merged);
  report["loader_call"] = call.call.empty() ? Json() : Json(call.call);
  report["loader_notes"] = call.notes;
  report.update(
      {{"command", invocation.command}, {"time", invocation.time}, {"nodes", Json::array()}});
  for (const NodeResult& node : merged.nodes) report["nodes"].push_back(node.json);
  if (error) add_error(report, *error);
  print_json(std::move(report));
}

std::string make_certificate(const MergedResults& merged, const Invocation& invocation) {
  Page page(
      fmt::format("shardbench on {}, {}", counted(merged.nodes.size(), "node"), invocation.time));
  add_banner(page, merged.cluster.verdict, merged_headline(merged));
  page.add_list(merged.cluster.verdict == Verdict::fail ? "Why the run failed"
                                                        : "Why the run is inconclusive",
                merged.cluster.reasons);
  add_call(page, merged_call(merged));
  page.add_heading("Nodes, slowest first");
  page.add_headed_table(node_table(merged));
  page.add_heading("All nodes together");
  page.add_table({}, facts(merged));
  page.add_heading("Command");
  page.add_code(invocation.command);
  return page.html();
}

}  // namespace shard::cli
