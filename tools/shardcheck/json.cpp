// Maps a CheckResult to the keys of shardcheck --json.
#include "shardcheck/json.h"

#include "common/output.h"
#include "formats/common/text.h"

namespace shard::cli {
namespace {

Json splits_json(const std::map<std::string, std::uint64_t>& by_split) {
  Json splits = Json::object();
  for (const auto& [split, samples] : by_split) splits[valid_utf8(split)] = samples;
  return splits;
}

Json bin_json(const Bin& bin) {
  return {{"from", bin.from},
          {"to", bin.to},
          {"count", bin.count},
          {"by_split", splits_json(bin.by_split)}};
}

Json class_json(const ClassCount& count) {
  return {{"name", count.name}, {"samples", splits_json(count.by_split)}};
}

Json duplicate_json(const Duplicate& one) {
  return {{"key", one.key},     {"path", one.path},      {"split", one.split},
          {"label", one.label}, {"other", one.is_other}, {"exact", one.is_exact},
          {"width", one.width}, {"height", one.height}};
}

Json duplicates_json(const DuplicateSummary& duplicates) {
  const auto group_json = [](const DuplicateGroup& group) -> Json {
    return {{"samples", group.samples}, {"sample_list", list_of(group.listed, duplicate_json)}};
  };
  return {{"groups", duplicates.groups},
          {"copies", duplicates.copies},
          {"leaked", duplicates.leaked},
          {"label_conflicts", duplicates.label_conflicts},
          {"group_list", list_of(duplicates.listed, group_json)}};
}

Json task_group_json(const TaskGroup& group) {
  return {{"value", or_null(group.value)},
          {"tasks", group.tasks},
          {"timed_tasks", group.timed_tasks},
          {"seconds", group.seconds},
          {"tasks_per_hour", or_null(group.tasks_per_hour())},
          {"failed_checks", group.failed_checks},
          {"reviewed", group.reviewed},
          {"rejected", group.rejected},
          {"error_rate", group.error.rate},
          {"error_interval", {group.error.low, group.error.high}},
          {"effective_tasks_per_hour", or_null(group.effective_tasks_per_hour())},
          {"finding_counts", group.finding_counts},
          {"to_review", group.to_review},
          {"review_keys", group.review_keys}};
}

Json breakdown_json(const Breakdown& breakdown) {
  return {{"by", breakdown.field}, {"groups", list_of(breakdown.groups, task_group_json)}};
}

void add_audit(Json& report, const AuditResult& audit, double confidence) {
  for (const auto& [name, bins] : audit.histograms)
    report["histograms"][name] = list_of(bins, bin_json);
  if (!audit.histograms.empty()) report["classes"] = list_of(audit.classes, class_json);
  if (audit.duplicates) report["duplicates"] = duplicates_json(*audit.duplicates);
  if (!audit.breakdowns.empty()) {
    report["breakdowns"] = list_of(audit.breakdowns, breakdown_json);
    report["error_sources"] = audit.error_sources;
  }
  if (const std::optional<SampleEstimate>& sample = audit.sample) {
    report["sample"] = {{"population", sample->population},
                        {"drawn", sample->drawn},
                        {"faulty", sample->faulty},
                        {"fault_rate", sample->fault.rate},
                        {"fault_interval", {sample->fault.low, sample->fault.high}}};
  }
  if (audit.sample || !audit.breakdowns.empty()) report["confidence"] = confidence;
}

}  // namespace

void print_as_json(const CheckResult& result, const CheckOptions& options,
                   const std::optional<Error>& report_failure) {
  constexpr std::array kinds{"dataset", "shards", "files"};
  constexpr std::array coverages{"full", "structure", "sizes", "sample"};
  Json report = {{"ok", result.ok()},
                 {"kind", kinds.at(static_cast<std::size_t>(result.kind))},
                 {"coverage", coverages.at(static_cast<std::size_t>(result.coverage))},
                 {"server_checksums", result.server_checksums},
                 {"samples", result.samples},
                 {"images", result.images},
                 {"media_files", result.media_files},
                 {"shards", result.shards},
                 {"bytes", result.bytes},
                 {"part", options.part.index},
                 {"parts", options.part.count},
                 {"seconds", result.seconds}};
  if (result.field_count > 0) {
    report["fields"] = result.fields;
    report["field_count"] = result.field_count;
  }
  if (result.loose_samples > 0) report["loose_samples"] = result.loose_samples;
  if (report_failure) add_error(report, *report_failure);
  add_findings(report, result.findings);
  if (options.audit.thumbnails || !result.audit.histograms.empty())
    report["shard_list"] = list_of(result.shard_list, shard_json);
  add_audit(report, result.audit, options.audit.confidence);
  print_json(std::move(report));
}

}  // namespace shard::cli
