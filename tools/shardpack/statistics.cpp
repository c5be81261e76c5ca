// Formats the fields of each split, and one table of the classes in all splits.
#include "shardpack/statistics.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/wording.h"

namespace shard::cli {
namespace {

Json range_json(const ValueRange& range) {
  return {{"min", range.min}, {"mean", range.mean}, {"max", range.max}};
}

Json field_json(const FieldSummary& field) {
  Json out = {{"field", field.field},
              {"samples", field.samples},
              {"bytes", field.bytes},
              {"member_bytes", range_json(field.member_bytes)},
              {"unmeasured", field.unmeasured}};
  if (field.width && field.height) {
    out["width"] = range_json(*field.width);
    out["height"] = range_json(*field.height);
    out["common_sizes"] = list_of(field.common_sizes, [](const auto& size) {
      return Json{
          {"width", size.first.width}, {"height", size.first.height}, {"samples", size.second}};
    });
  }
  if (field.duration) {
    out["duration"] = range_json(*field.duration);
    out["duration"]["total"] = field.total_duration;
  }
  return out;
}

std::optional<std::string> name_of_class(const DatasetInfo& dataset, std::int64_t label) {
  if (label < 0 || label >= std::ssize(dataset.classes)) return std::nullopt;
  return dataset.classes[static_cast<std::size_t>(label)];
}

std::string range_text(const ValueRange& range, std::string (*format)(double)) {
  if (range.min == range.max) return format(range.min);
  return fmt::format("{} to {}, mean {}", format(range.min), format(range.max), format(range.mean));
}

void print_media(const FieldSummary& field) {
  const auto pixels = [](double side) { return fmt::format("{:.0f}", side); };
  if (field.width && field.height) {
    print_line(fmt::format("  {} width: {}. Height: {}", field.field,
                           range_text(*field.width, pixels), range_text(*field.height, pixels)));
  }
  std::vector<std::string> common;
  common.reserve(field.common_sizes.size());
  for (const auto& [size, count] : field.common_sizes)
    common.push_back(fmt::format("{}x{} ({})", size.width, size.height, with_commas(count)));
  if (common.size() > 1)
    print_line(fmt::format("  {} commonest sizes: {}", field.field, joined(common, ", ")));
  if (field.duration) {
    print_line(fmt::format("  {} duration: {}. In all: {} hours", field.field,
                           range_text(*field.duration, duration),
                           rounded(field.total_duration / 3600)));
  }
  if (field.unmeasured > 0) {
    print_line(fmt::format("  {}: {} could not be measured (damaged, or in an unknown format)",
                           field.field, counted(field.unmeasured, "file")));
  }
}

void print_split(const SplitSummary& split) {
  print_line(fmt::format("{}: {}", split.split, counted(split.samples, "sample")));
  for (const FieldSummary& field : split.fields) print_media(field);
  std::vector<TextRow> rows{{"field", "samples", "total", "each"}};
  for (const FieldSummary& field : split.fields) {
    rows.push_back({field.field, with_commas(field.samples), byte_size(field.bytes),
                    range_text(field.member_bytes, byte_size)});
  }
  split.fields.empty() ? print_line("") : print_table(std::move(rows));
}

/// Of many classes, only the largest and the smallest.
void print_classes(const SummaryResult& result) {
  constexpr std::ptrdiff_t at_each_end = 10;
  std::map<std::int64_t, std::uint64_t> totals;
  for (const SplitSummary& split : result.splits) {
    for (const auto& [label, count] : split.labels) totals[label] += count;
  }
  if (totals.empty()) return;
  std::vector<std::pair<std::int64_t, std::uint64_t>> shown(totals.begin(), totals.end());
  std::string heading = "Samples in " + counted(totals.size(), "class");
  if (std::ssize(shown) > 4 * at_each_end) {
    std::ranges::stable_sort(shown, std::greater(), [](const auto& one) { return one.second; });
    shown.erase(shown.begin() + at_each_end, shown.end() - at_each_end);
    heading += fmt::format(" (the {0} largest and the {0} smallest; --json has all)", at_each_end);
  }
  std::vector<TextRow> rows{{"cls"}};
  TextRow unlabelled{"none"};
  for (const auto& [label, total] : shown) rows.push_back({std::to_string(label)});
  for (const SplitSummary& split : result.splits) {
    rows[0].push_back(split.split);
    unlabelled.push_back(with_commas(split.unlabelled));
    for (std::size_t i = 0; i < shown.size(); ++i) {
      const auto found = split.labels.find(shown[i].first);
      rows[i + 1].push_back(with_commas(found == split.labels.end() ? 0 : found->second));
    }
  }
  for (std::size_t i = 0; i < rows.size() && !result.dataset.classes.empty(); ++i)
    rows[i].push_back(i == 0 ? "class"
                             : name_of_class(result.dataset, shown[i - 1].first).value_or(""));
  if (std::ranges::any_of(result.splits, [](const auto& split) { return split.unlabelled > 0; }))
    rows.push_back(std::move(unlabelled));
  print_line(heading + ':');
  print_table(std::move(rows));
}

}  // namespace

Json statistics_json(const SummaryResult& result) {
  const auto label_json = [&](const auto& label) {
    return Json{{"cls", label.first},
                {"class", or_null(name_of_class(result.dataset, label.first))},
                {"samples", label.second}};
  };
  return list_of(result.splits, [&](const SplitSummary& split) {
    return Json{{"split", split.split},
                {"samples", split.samples},
                {"fields", list_of(split.fields, field_json)},
                {"class_counts", list_of(split.labels, label_json)},
                {"unlabelled", split.unlabelled}};
  });
}

void print_statistics(const SummaryResult& result) {
  print_line("");
  for (const SplitSummary& split : result.splits) print_split(split);
  print_classes(result);
}

}  // namespace shard::cli
