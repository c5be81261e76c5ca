// Implements merge_results(): finds the JSON in each file, validates it, and makes a NodeRun of it.
#include "shardbench/merge.h"

#include <algorithm>
#include <sstream>

#include "base/message.h"
#include "io/file.h"
#include "shardbench/summary.h"
#include "source/files/text_file.h"

namespace shard::cli {
namespace {

constexpr std::uint64_t max_result_bytes = 64 << 20;
constexpr int max_nesting = 16;

[[noreturn]] void refuse_as_no_result(const std::string& file) {
  throw_usage_error(file,
                    "this is not the result of a shardbench run on one node. Save each node's "
                    "result with `shardbench DS --json > FILE`");
}

bool nests_deeper(const Json& value, int levels) {
  const auto is_deep = [&](const Json& part) { return nests_deeper(part, levels - 1); };
  return value.is_structured() && (levels == 0 || std::ranges::any_of(value, is_deep));
}

std::string read_text(const std::string& file) {
  if (file_type(file) == FileType::folder) refuse_as_no_result(file);
  const Runtime runtime;
  Job job(runtime);
  FindingLog ignored;
  const FileRange bytes = FileRange::open(job, file, temporary_folder());
  if (bytes.size > max_result_bytes)
    throw_usage_error(file,
                      "this file is larger than 64 MiB, the limit for a result. Pass the output of "
                      "`shardbench --json`");
  const FileRange text = decode_text(bytes, {job, temporary_folder(), ignored});
  return text.read(0, text.size);
}

/// Schedulers log both streams to one file, so other lines may surround the result.
Json read_object(const std::string& file) {
  const std::string text = '\n' + read_text(file);
  const std::size_t begin = text.find("\n{");
  Json object;
  std::istringstream stream(begin == std::string::npos ? text : text.substr(begin));
  stream >> object;
  if (nests_deeper(object, max_nesting)) refuse_as_no_result(file);
  return object;
}

Verdict parse_verdict(const std::string& file, const std::string& word) {
  for (const Verdict verdict :
       {Verdict::measured, Verdict::pass, Verdict::fail, Verdict::inconclusive}) {
    if (word == name_of(verdict)) return verdict;
  }
  refuse_as_no_result(file);
}

template <class T>
std::optional<T> optional_at(const Json& object, const char* key) {
  const auto found = object.find(key);
  return found == object.end() || found->is_null() ? std::nullopt : std::optional(found->get<T>());
}

std::vector<std::pair<std::string, std::string>> settings_of(const Json& result) {
  std::vector<std::pair<std::string, std::string>> settings;
  for (const char* key : {"gpus", "batch", "step_seconds", "min_utilisation", "prefetch_batches",
                          "required_stored_bytes_per_second", "decode", "crop"}) {
    const Json value = result.value(key, Json());
    // Tools such as jq rewrite 1000.0 as 1000.
    settings.emplace_back(key, (value.is_number() ? Json(value.get<double>()) : value).dump());
  }
  return settings;
}

void fail_on_warning(const Json& result, NodeRun& run) {
  const auto is_warning = [](const Json& finding) { return finding.at("severity") == "warning"; };
  if (run.verdict == Verdict::fail || std::ranges::none_of(result.at("findings"), is_warning))
    return;
  run.verdict = Verdict::fail;
  run.reasons = {"the result has warnings, and --strict treats warnings as errors"};
}

NodeResult read_result(const std::string& file, bool is_strict) try {
  Json json = read_object(file);
  if (json.contains("error") && !json.contains("verdict")) {
    throw_usage_error(
        file, fmt::format("shardbench could not run on this node ({}). Run it again on that node",
                          json["error"].get<std::string>()));
  }
  for (const char* count : {"samples", "bytes", "corrupt_samples", "shards", "part", "parts"}) {
    if (!json.at(count).is_number_unsigned()) refuse_as_no_result(file);
  }
  const double end = json.at("end_unix_seconds");
  NodeResult node{
      .run = {.origin = file,
              .host = json.at("node").at("host"),
              .part = {json["part"], json["parts"]},
              .whole_fingerprint = json.at("whole_fingerprint"),
              .settings = settings_of(json),
              .verdict = parse_verdict(file, json.at("verdict")),
              .reasons = json.at("reasons"),
              .rate = {json.at("samples_per_second"), json.at("bytes_per_second")},
              .headroom = optional_at<double>(json, "headroom"),
              .begin_unix_seconds = end - json.at("seconds").get<double>(),
              .end_unix_seconds = end},
      .utilisation = optional_at<double>(json, "utilisation"),
      .completed_no_step = optional_at<double>(json, "steps") == 0.0,
      .bottleneck = optional_at<std::string>(json, "bottleneck").value_or(""),
      .loader_call = optional_at<std::string>(json, "loader_call").value_or(""),
      .loader_notes = json.value("loader_notes", std::vector<std::string>()),
      .ranks = optional_at<std::uint64_t>(json.value("loader", Json()), "ranks").value_or(0),
      .splits = json.value("splits", std::vector<std::string>())};
  const bool is_described =
      std::ranges::all_of(std::array{"cache", "device", "decode", "command"},
                          [&](const char* key) { return json.at(key).is_string(); });
  // Compared as JSON, since Part has truncated the numbers to 32 bits.
  if (!is_described || json["part"] >= json["parts"] || json["parts"] > Part::max_count) {
    refuse_as_no_result(file);
  }
  if (is_strict) fail_on_warning(json, node.run);
  // Ten thousand findings from each of a thousand nodes would swamp the merged result.
  for (const char* bulky : {"findings", "timeline", "sweep"}) json.erase(bulky);
  node.json = std::move(json);
  return node;
} catch (const Json::exception&) {
  refuse_as_no_result(file);
}

}  // namespace

MergedResults merge_results(const std::vector<std::string>& files, bool is_strict) {
  std::vector<NodeResult> nodes;
  std::vector<NodeRun> runs;
  runs.reserve(files.size());
  for (const std::string& file : files)
    runs.push_back(nodes.emplace_back(read_result(file, is_strict)).run);
  MergedResults merged{cluster_verdict(runs)};
  for (const std::size_t i : merged.cluster.slowest_first)
    merged.nodes.push_back(std::move(nodes[i]));
  return merged;
}

}  // namespace shard::cli
