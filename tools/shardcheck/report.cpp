// Lays out shardcheck's HTML report, and lists what it leaves out to keep the page small.
#include "shardcheck/report.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/wording.h"
#include "common/html.h"
#include "formats/common/bytes.h"
#include "formats/common/text.h"
#include "shardcheck/charts.h"
#include "shardcheck/summary.h"

namespace shard::cli {
namespace {

// Escaping makes text up to five times as long. With these limits, all text stays below 4 MB.
constexpr std::size_t max_name_bytes = 160;
constexpr std::size_t max_message_bytes = 400;
constexpr std::size_t max_shard_columns = 120;
constexpr std::size_t max_splits = 50;
constexpr std::size_t max_classes = 30;
constexpr std::size_t max_task_groups = 100;
/// Before Base64, which adds a third.
constexpr std::size_t thumbnail_budget_bytes = 4'000'000;

std::string score_label(double edge) { return fmt::format("{:.2f}", edge); }
std::string count_label(double edge) { return with_commas(static_cast<std::uint64_t>(edge)); }
std::string bytes_label(double edge) { return byte_size(edge); }

class ReportBuilder {
 public:
  ReportBuilder(const CheckResult& result, const CheckOptions& options)
      : result_(result),
        options_(options),
        page_("shardcheck of " + clipped(listed(options.inputs, 3), max_name_bytes)) {}

  std::string html(std::string_view command) {
    add_verdict();
    add_groups();
    add_shards();
    add_histograms();
    add_classes();
    add_findings();
    add_duplicates();
    if (omitted_thumbnails_ > 0)
      left_out_.push_back(counted(omitted_thumbnails_, "thumbnail") + ", for the page's size");
    page_.add_list("Left out of this page; --json has more", left_out_);
    page_.add_heading("Command");
    page_.add_code(clipped(command, 4000));
    return page_.html();
  }

 private:
  void leave_out(std::uint64_t shown, std::uint64_t all, std::string_view what) {
    if (shown < all)
      left_out_.push_back(
          fmt::format("{} of {} {}", with_commas(all - shown), with_commas(all), what));
  }

  std::string_view thumbnail_if_room(std::string_view jpeg) {
    if (thumbnail_bytes_ + jpeg.size() > thumbnail_budget_bytes) {
      ++omitted_thumbnails_;
      return {};
    }
    thumbnail_bytes_ += jpeg.size();
    return jpeg;
  }

  void add_verdict() {
    const auto [word, sentence] = conclude(result_, options_);
    const bool has_doubts = result_.audit.sample || result_.findings.count(Severity::warning) > 0;
    page_.add_banner(!result_.ok() ? "bad" : has_doubts ? "unsure" : "good", word, sentence);
    page_.add_paragraph(describe_work(result_, options_.part) + '.');
    std::vector<std::string> kinds;
    kinds.reserve(result_.findings.counts.size());
    for (const FindingCount& kind : result_.findings.counts)
      kinds.push_back(with_commas(kind.count) + ' ' + kind.code);
    if (!kinds.empty()) page_.add_paragraph("Findings: " + joined(kinds, ", ") + '.');
  }

  void add_groups() {
    for (const Breakdown& breakdown : result_.audit.breakdowns) {
      const std::string field = clipped(breakdown.field, 40);
      page_.add_heading(field.empty() ? "Tasks" : "By " + field);
      page_.add_headed_table(group_table(breakdown, options_.audit, max_task_groups));
      leave_out(max_task_groups, breakdown.groups.size(), "groups by " + field);
    }
    if (result_.audit.breakdowns.empty()) return;
    page_.add_paragraph(describe_error_sources(result_.audit, options_.audit.confidence) + '.');
  }

  void add_findings() {
    const std::vector<Finding>& listed = result_.findings.listed;
    const std::map<std::size_t, std::string>& thumbnails = result_.audit.thumbnails;
    if (!listed.empty()) page_.add_heading("Findings");
    for (const FindingCount& kind : result_.findings.counts) {
      std::vector<Card> cards;
      for (std::size_t i = 0;
           i < listed.size() && cards.size() < AuditResult::max_thumbnails_per_code; ++i) {
        const auto& [severity, code, message, where, score] = listed[i];
        if (code != kind.code || severity != kind.severity) continue;
        cards.push_back({thumbnails.contains(i) ? thumbnail_if_room(thumbnails.at(i)) : "",
                         clipped(where.key.empty() ? to_string(where) : where.key, max_name_bytes),
                         clipped(message, max_message_bytes)});
      }
      page_.add_subheading(
          fmt::format("{}: {}", kind.code, counted(kind.count, name_of(kind.severity))));
      page_.add_cards(cards);
      leave_out(cards.size(), kind.count, "findings of the kind " + kind.code);
    }
  }

  void add_duplicates() {
    if (!result_.audit.duplicates) return;
    const DuplicateSummary& duplicates = *result_.audit.duplicates;
    page_.add_heading("Duplicates");
    page_.add_paragraph(describe_duplicates(duplicates) + '.');
    const std::size_t shown =
        std::min(duplicates.listed.size(), DuplicateSummary::max_with_thumbnails);
    for (const DuplicateGroup& group : std::span(duplicates.listed).first(shown)) {
      std::vector<Card> cards;
      for (const Duplicate& one : group.listed) {
        if (cards.size() == DuplicateGroup::max_thumbnails) break;
        cards.push_back({thumbnail_if_room(one.thumbnail), clipped(one.key, max_name_bytes),
                         describe(one, cards.empty())});
      }
      page_.add_subheading(
          counted(group.samples, "sample") +
          (cards.size() < group.samples ? fmt::format(", {} shown", cards.size()) : ""));
      page_.add_cards(cards);
    }
    leave_out(shown, duplicates.groups, "groups of duplicates");
  }

  static std::string describe(const Duplicate& one, bool is_first) {
    std::vector<std::string> parts{is_first       ? "to keep"
                                   : one.is_exact ? "exact copy"
                                                  : "near copy",
                                   one.is_other ? "in the other data" : clipped(one.split, 64)};
    if (one.width > 0) parts.push_back(fmt::format("{}x{}", one.width, one.height));
    if (!one.label.empty()) parts.push_back("labelled " + clipped(one.label, 60));
    return joined(parts, ", ");
  }

  void add_shards() {
    const std::vector<ShardInfo>& shards = result_.shard_list;
    if (shards.empty()) return;
    page_.add_heading("Shard balance");
    std::map<std::string, std::vector<ShardInfo>> splits;
    for (const ShardInfo& shard : shards) splits[shard.split].push_back(shard);
    std::vector<TextRow> rows;
    for (const auto& [split, own] : splits) {
      if (rows.size() == max_splits) break;
      const auto [fewest, most] = std::ranges::minmax(own, {}, &ShardInfo::samples);
      const auto [smallest, largest] = std::ranges::minmax(own, {}, &ShardInfo::bytes);
      rows.push_back({clipped(split, 64), with_commas(own.size()),
                      with_commas(fewest.samples) + " to " + with_commas(most.samples),
                      byte_size(smallest.bytes) + " to " + byte_size(largest.bytes)});
    }
    page_.add_table({"split", "shards", "samples in each", "size of each"}, rows);
    leave_out(rows.size(), splits.size(), "splits");

    const std::size_t stride = divide_up(shards.size(), max_shard_columns);
    std::vector<ChartEntry> columns;
    for (std::size_t i = 0; i < shards.size(); ++i) {
      if (i % stride == 0) columns.push_back({with_commas(i), shards[i].samples});
      columns.back().value = std::min(columns.back().value, shards[i].samples);
    }
    page_.add_markup(column_chart(
        stride == 1 ? "Samples in each shard"
                    : fmt::format("Samples in the smallest of every {} shards", stride),
        columns, false));
  }

  void add_histograms() {
    const auto& histograms = result_.audit.histograms;
    if (!histograms.empty()) page_.add_heading("Samples");
    for (const auto& [name, title, label] :
         {std::tuple("sample_bytes", "Samples by size", &bytes_label),
          std::tuple("shorter_side", "Pictures by their shorter side, in pixels", &count_label),
          std::tuple("sharpness", "Pictures by sharpness", &score_label),
          std::tuple("brightness", "Pictures by brightness", &score_label),
          std::tuple("contrast", "Pictures by contrast", &score_label)}) {
      if (!histograms.contains(name)) continue;
      std::vector<ChartEntry> columns;
      for (const Bin& bin : histograms.at(name)) columns.push_back({label(bin.from), bin.count});
      columns.push_back({label(histograms.at(name).back().to)});
      page_.add_markup(column_chart(title, columns, true));
    }
  }

  /// The smallest classes matter as much as the largest, so those in the middle are left out.
  void add_classes() {
    const std::vector<ClassCount>& classes = result_.audit.classes;
    if (classes.empty()) return;
    std::vector<ChartEntry> bars;
    for (std::size_t i = 0; i < classes.size(); ++i) {
      if (i >= max_classes / 2 && i + (max_classes / 2) < classes.size()) continue;
      ChartEntry& bar = bars.emplace_back(classes[i].name);
      for (const auto& [split, samples] : classes[i].by_split) bar.value += samples;
    }
    page_.add_heading(bars.size() < classes.size() ? "The largest and the smallest classes"
                                                   : "Classes");
    page_.add_markup(bar_chart("Samples in each class", bars));
    leave_out(bars.size(), classes.size(), "classes");
  }

  const CheckResult& result_;
  const CheckOptions& options_;
  Page page_;
  std::vector<std::string> left_out_;
  std::size_t thumbnail_bytes_ = 0;
  std::uint64_t omitted_thumbnails_ = 0;
};

}  // namespace

std::string make_report(const CheckResult& result, const CheckOptions& options,
                        std::string_view command) {
  return ReportBuilder(result, options).html(command);
}

}  // namespace shard::cli
