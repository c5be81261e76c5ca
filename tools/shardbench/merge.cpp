#include "shardbench/merge.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <sstream>

#include "base/format.h"
#include "base/message.h"
#include "io/file.h"
#include "shardbench/summary.h"
#include "source/files/text_file.h"

namespace shard::cli {
namespace {

constexpr std::uint64_t max_result_bytes = 64 << 20;
constexpr int max_nesting = 16;

[[noreturn]] void refuse_foreign(const std::string& file) {
  throw_usage_error(
      file, "it is not the result of one node; save each with `shardbench DS --json > FILE`");
}

bool nests_deeper(const Json& value, int levels) {
  const auto is_deep = [&](const Json& part) { return nests_deeper(part, levels - 1); };
  return value.is_structured() && (levels == 0 || std::ranges::any_of(value, is_deep));
}

std::string read_text(const std::string& file) {
  if (file_type(file) == FileType::folder) refuse_foreign(file);
  const Runtime runtime;
  Job job(runtime);
  FindingLog ignored;
  const FileRange bytes = FileRange::open(job, file, temporary_folder());
  if (bytes.size > max_result_bytes)
    throw_usage_error(
        file, "it is past the limit of 64 MiB for a result; name what `shardbench --json` printed");
  const FileRange text = as_utf8(bytes, {job, temporary_folder(), ignored});
  return text.read(0, text.size);
}

/// Schedulers log both streams to one file, so other lines may stand around the result.
Json read_object(const std::string& file) {
  const std::string text = '\n' + read_text(file);
  const std::size_t begin = text.find("\n{");
  Json object;
  std::istringstream stream(begin == std::string::npos ? text : text.substr(begin));
  stream >> object;
  if (nests_deeper(object, max_nesting)) refuse_foreign(file);
  return object;
}

Verdict parse_verdict(const std::string& file, const std::string& word) {
  for (const Verdict verdict :
       {Verdict::measured, Verdict::pass, Verdict::fail, Verdict::inconclusive}) {
    if (word == name_of(verdict)) return verdict;
  }
  refuse_foreign(file);
}

template <class T>
std::optional<T> optional_at(const Json& object, const char* key) {
  const auto found = object.find(key);
  return found == object.end() || found->is_null() ? std::nullopt : std::optional(found->get<T>());
}

NodeResult read_result(const std::string& file) try {
  Json whole = read_object(file);
  if (whole.contains("error") && !whole.contains("verdict")) {
    throw_usage_error(file, fmt::format("that node's run failed ({}); run it again",
                                        whole["error"].get<std::string>()));
  }
  for (const char* count : {"samples", "bytes", "corrupt_samples", "shards", "part", "parts"}) {
    if (!whole.at(count).is_number_unsigned()) refuse_foreign(file);
  }
  const double end = whole.at("end_unix_seconds");
  NodeResult node{.file = file,
                  .host = whole.at("node").at("host"),
                  .part = {whole["part"], whole["parts"]},
                  .verdict = parse_verdict(file, whole.at("verdict")),
                  .reasons = whole.at("reasons"),
                  .rate = {whole.at("samples_per_second"), whole.at("bytes_per_second")},
                  .headroom = optional_at<double>(whole, "headroom"),
                  .utilisation = optional_at<double>(whole, "utilisation"),
                  .bottleneck = optional_at<std::string>(whole, "bottleneck").value_or(""),
                  .begin_unix_seconds = end - whole.at("seconds").get<double>(),
                  .end_unix_seconds = end};
  const bool is_described =
      std::ranges::all_of(std::array{"whole_fingerprint", "cache", "device", "decode", "command"},
                          [&](const char* key) { return whole.at(key).is_string(); });
  // As they are written, since Part has cut them to 32 bits.
  if (!is_described || whole["part"] >= whole["parts"] || whole["parts"] > Part::max_count) {
    refuse_foreign(file);
  }
  // A log of ten thousand findings from each of a thousand nodes belongs in their own files.
  for (const char* bulky : {"findings", "timeline", "sweep"}) whole.erase(bulky);
  node.whole = std::move(whole);
  return node;
} catch (const Json::exception&) {
  refuse_foreign(file);
}

void require_alike(const NodeResult& first, const NodeResult& node) {
  const auto differs = [&](const char* key) {
    return first.whole.value(key, Json()) != node.whole.value(key, Json());
  };
  if (differs("whole_fingerprint")) {
    throw_usage_error(
        node.file,
        fmt::format("it is for other shards than {}; merge results for one dataset", first.file));
  }
  for (const char* key : {"parts", "gpus", "batch", "step_seconds", "min_utilisation",
                          "prefetch_batches", "required_stored_bytes_per_second", "decode"}) {
    if (!differs(key)) continue;
    throw_usage_error(
        node.file, fmt::format("it differs from {} in `{}`; run every node with the same options",
                               first.file, key));
  }
}

void require_each_part_once(const std::vector<NodeResult>& nodes) {
  const std::uint32_t count = nodes.front().part.count;
  std::map<std::string, const NodeResult*> seen;
  for (const NodeResult& node : nodes) {
    // Without parts every node reads all shards, and only a copy of one run is a repeat.
    const auto [earlier, is_new] =
        seen.emplace(count > 1 ? std::to_string(node.part.index)
                               : fmt::format("{} {}", node.host, node.end_unix_seconds),
                     &node);
    if (is_new) continue;
    throw_usage_error(node.file, fmt::format("it is for the same {} as {}; name only one of them",
                                             count > 1 ? "part" : "run", earlier->second->file));
  }
  std::set<std::uint64_t> missing;
  for (std::uint32_t index = 0; count > 1 && index < count; ++index) {
    if (!seen.contains(std::to_string(index))) missing.insert(index);
  }
  if (missing.empty()) return;
  throw_usage_error(
      "", fmt::format("of {}, these have no result: {}; run them, since any could be the slowest",
                      counted(count, "part"), as_ranges(missing)));
}

/// The lowest decides.
int standing(const NodeResult& node) {
  return node.verdict == Verdict::fail ? 0 : node.verdict == Verdict::inconclusive ? 1 : 2;
}

bool ran_together(const std::vector<NodeResult>& nodes) {
  double begin = 0;
  double end = HUGE_VAL;
  double shortest = HUGE_VAL;
  for (const NodeResult& node : nodes) {
    begin = std::max(begin, node.begin_unix_seconds);
    end = std::min(end, node.end_unix_seconds);
    shortest = std::min(shortest, node.end_unix_seconds - node.begin_unix_seconds);
  }
  return end - begin >= shortest / 2;
}

}  // namespace

std::string name_of(const NodeResult& node) {
  if (node.part.count == 1) return node.host;
  return fmt::format("{} (part {}/{})", node.host, node.part.index, node.part.count);
}

Merged merge_results(const std::vector<std::string>& files) {
  Merged merged;
  std::vector<NodeResult>& nodes = merged.nodes;
  for (const std::string& file : files) {
    nodes.push_back(read_result(file));
    require_alike(nodes.front(), nodes.back());
  }
  require_each_part_once(nodes);
  // Nodes that keep their GPUs busy all show the rate that was asked, so headroom tells them apart.
  std::ranges::sort(nodes, {}, [](const NodeResult& node) {
    return std::tuple(node.headroom.value_or(0), node.rate.samples_per_second, node.part.index,
                      node.file);
  });

  merged.verdict = std::ranges::min_element(nodes, {}, standing)->verdict;
  merged.pace = nodes.front().rate;
  for (const NodeResult& node : nodes) {
    if (node.rate.samples_per_second < merged.pace.samples_per_second) merged.pace = node.rate;
    if (node.verdict != merged.verdict) continue;
    for (const std::string& reason : node.reasons)
      merged.reasons.push_back(name_of(node) + ": " + reason);
  }
  merged.pace.samples_per_second *= static_cast<double>(nodes.size());
  merged.pace.bytes_per_second *= static_cast<double>(nodes.size());
  merged.concurrent = ran_together(nodes);
  return merged;
}

}  // namespace shard::cli
