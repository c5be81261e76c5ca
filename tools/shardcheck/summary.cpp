// Describes a CheckResult in words, and prints shardcheck's summary.
#include "shardcheck/summary.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/wording.h"
#include "formats/common/text.h"

namespace shard::cli {
namespace {

constexpr std::size_t groups_on_terminal = 30;
constexpr std::size_t fields_on_terminal = 20;

/// Three digits, because an error rate may be far below 1%.
std::string percentage(double rate) {
  return rate > 0 && rate < 1e-5 ? "0.001%" : fmt::format("{:.3g}%", 100 * rate);
}

std::string interval(const Estimate& estimate) {
  return fmt::format("{} to {}", percentage(estimate.low), percentage(estimate.high));
}

std::string describe_sample(const SampleEstimate& sample, double confidence) {
  return fmt::format(
      "found errors in {} of {}, out of {} in total. The estimated error rate is {} ({} at {:g}% "
      "confidence). Sampling cannot prove that the whole dataset is intact",
      with_commas(sample.faulty), counted(sample.drawn, "random sample"),
      with_commas(sample.population), percentage(sample.fault.rate), interval(sample.fault),
      100 * confidence);
}

std::string describe_proof(const CheckResult& result) {
  const bool loose = result.kind == InputKind::files;
  if (result.coverage == Coverage::sizes && result.server_checksums > 0) {
    return fmt::format(
        "the sizes, and the store's checksums of {}, match the manifest. The contents were not "
        "read",
        counted(result.server_checksums, "shard"));
  }
  std::vector<std::string> validated;
  if (result.images > 0) validated.push_back(counted(result.images, "image"));
  if (result.media_files > 0)
    validated.push_back(counted(result.media_files, "audio or video file"));
  const std::array proofs{
      "every byte matches its checksum",
      !loose ? "the structure is valid, but there is no manifest to verify the contents against"
      : result.media_files > 0 ? "no damaged files were found"
      : result.images > 0      ? "no damaged images were found"
                               : "no errors were found. There were no images to validate",
      loose ? "no file is empty. The contents were not read"
            : "the sizes are as expected. The contents were not read"};
  return proofs.at(static_cast<std::size_t>(result.coverage)) +
         (loose || validated.empty() ? ""
                                     : ". No damage was found in " + joined(validated, " and "));
}

std::string describe_input(const CheckResult& result) {
  if (result.kind == InputKind::files) {
    const bool are_images = result.audit.histograms.empty() && result.images == result.samples;
    return "loose files: " + counted(result.samples, are_images ? "image" : "sample");
  }
  const bool uncounted = result.coverage == Coverage::sizes && result.samples == 0;
  return fmt::format(
      "{}: {}{}{}", result.kind == InputKind::dataset ? "a dataset" : "a set of shards",
      uncounted ? "" : counted(result.samples, "sample") + " in ", counted(result.shards, "shard"),
      result.loose_samples > 0 ? ", and " + counted(result.loose_samples, "loose sample") : "");
}

std::string describe_fields(const CheckResult& result) {
  std::vector<std::string> shown;
  for (const std::string& field : result.fields) {
    if (shown.size() < fields_on_terminal) shown.push_back(clipped(field, 60));
  }
  const std::uint64_t more = result.field_count - shown.size();
  return "Fields: " + joined(shown, ", ") + (more > 0 ? " and " + with_commas(more) + " more" : "");
}

bool has_damaged_shards(const CheckResult& result) {
  constexpr std::array damage_codes{"truncated",       "zeroed_tail",   "checksum_mismatch",
                                    "bad_header",      "bad_padding",   "bad_record",
                                    "bad_compression", "concatenated",  "trailing_data",
                                    "missing_shard",   "swapped_shard", "count_mismatch"};
  return std::ranges::any_of(result.findings.listed, [&](const Finding& finding) {
    return finding.severity == Severity::error && !finding.where.shard.empty() &&
           is_one_of(finding.code, damage_codes);
  });
}

std::string commonest_findings(const TaskGroup& group) {
  std::vector<std::pair<std::string, std::uint64_t>> counts(group.finding_counts.begin(),
                                                            group.finding_counts.end());
  std::ranges::stable_sort(counts, std::greater(), [](const auto& one) { return one.second; });
  std::vector<std::string> items;
  items.reserve(counts.size());
  for (const auto& [code, count] : counts) items.push_back(with_commas(count) + ' ' + code);
  return listed(items, 3);
}

}  // namespace

Conclusion conclude(const CheckResult& result, const CheckOptions& options) {
  const bool fails_by_warning = !result.ok() && result.findings.count(Severity::error) == 0;
  const std::string problems =
      count_problems(result.findings) +
      (fails_by_warning ? ". With --strict, warnings count as errors" : "");
  const std::string aside = problems.empty() ? "" : " (" + problems + ")";
  if (const std::optional<SampleEstimate>& sample = result.audit.sample) {
    return {result.ok() ? "SAMPLED" : "FAILED",
            describe_sample(*sample, options.audit.confidence) + aside};
  }
  if (!result.ok()) return {"FAILED", problems};
  return {"OK", describe_proof(result) + aside};
}

std::string describe_work(const CheckResult& result, Part part) {
  return fmt::format("Checked {}{}{} ({})",
                     result.coverage == Coverage::sample ? "random samples from " : "",
                     part.count > 1 ? fmt::format("part {}/{} of ", part.index, part.count) : "",
                     describe_input(result), byte_size(result.bytes));
}

std::string describe_time(const CheckResult& result) {
  const bool read = result.coverage != Coverage::sizes;
  return fmt::format("{:.2f} s{}", result.seconds,
                     read ? ": " + rates(result.samples, result.bytes, result.seconds) : "");
}

std::string describe_duplicates(const DuplicateSummary& duplicates) {
  if (duplicates.copies == 0) return "No duplicates were found";
  return fmt::format(
      "Found {} in {}: {} leaked from another split or dataset, {} with a conflicting label",
      counted(duplicates.copies, "duplicate"), counted(duplicates.groups, "group"),
      with_commas(duplicates.leaked), with_commas(duplicates.label_conflicts));
}

std::string describe_error_sources(const AuditResult& audit, double confidence) {
  return fmt::format("The error rates are based on: {}. The ranges are {:g}% confidence intervals",
                     joined(audit.error_sources, ", "), 100 * confidence);
}

std::vector<TextRow> group_table(const Breakdown& breakdown, const AuditOptions& options,
                                 std::size_t most_groups) {
  using Group = const TaskGroup&;
  const auto or_dash = [](std::optional<double> rate) { return rate ? rounded(*rate) : "-"; };
  const bool is_timed = std::ranges::any_of(breakdown.groups, &TaskGroup::timed_tasks);
  const std::span shown =
      std::span(breakdown.groups).first(std::min(breakdown.groups.size(), most_groups));
  std::vector<TextRow> rows(1 + shown.size());
  const auto column = [&](bool is_shown, const std::string& head, const auto& cell) {
    if (!is_shown) return;
    rows[0].push_back(head);
    for (std::size_t i = 0; i < shown.size(); ++i) rows[i + 1].push_back(cell(shown[i]));
  };
  column(true, clipped(breakdown.field, 40), [&](Group group) {
    return clipped(group.value.value_or(breakdown.field.empty() ? "all" : "(none)"), 40);
  });
  column(true, "tasks", [](Group group) { return with_commas(group.tasks); });
  column(true, "failed checks", [](Group group) { return with_commas(group.failed_checks); });
  column(!options.verdicts_file.empty(), "rejected", [](Group group) {
    return fmt::format("{} of {}", with_commas(group.rejected), with_commas(group.reviewed));
  });
  column(true, "error rate", [](Group group) {
    return fmt::format("{} ({})", percentage(group.error.rate), interval(group.error));
  });
  column(is_timed, "tasks/h", [&](Group group) { return or_dash(group.tasks_per_hour()); });
  column(is_timed, "correct tasks/h",
         [&](Group group) { return or_dash(group.effective_tasks_per_hour()); });
  column(!options.review_keys_file.empty(), "to review",
         [](Group group) { return with_commas(group.to_review); });
  column(true, "findings", commonest_findings);
  if (shown.size() < breakdown.groups.size())
    rows.push_back(
        {fmt::format("and {} more", with_commas(breakdown.groups.size() - shown.size()))});
  return rows;
}

void print_summary(const CheckResult& result, const CheckOptions& options) {
  const AuditResult& audit = result.audit;
  if (!audit.breakdowns.empty()) {
    if (!result.findings.listed.empty()) print_line("");
    for (const Breakdown& breakdown : audit.breakdowns)
      print_table(group_table(breakdown, options.audit, groups_on_terminal));
    print_line(describe_error_sources(audit, options.audit.confidence));
  }
  if (audit.duplicates) {
    const std::string& keys = options.audit.duplicate_keys_file.native();
    const bool is_unlisted =
        std::ranges::count(result.findings.counts, "ambiguous_keys", &FindingCount::code) > 0;
    const char* const hint = ". Pass --duplicate-keys FILE to list them for `shardpack remove`";
    print_line(describe_duplicates(*audit.duplicates) +
               (audit.duplicates->copies == 0 || is_unlisted ? ""
                : keys.empty()                               ? hint
                               : ". The duplicates are listed in " + keys));
  }
  if (has_damaged_shards(result))
    print_line(
        "If you have no good copy to restore from, save the intact samples with `shardpack repair "
        "DS -o NEW`");
  if (result.kind == InputKind::shards && result.field_count > 0)
    print_line(describe_fields(result));
  print_line(describe_work(result, options.part) + " in " + describe_time(result));
  const auto [word, sentence] = conclude(result, options);
  print_line(word + ": " + sentence);
}

}  // namespace shard::cli
