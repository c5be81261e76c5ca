// Lays out shardcheck's HTML report, and lists what it leaves out to keep the page small.
#include "shardcheck/report.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/wording.h"
#include "common/html.h"
#include "formats/common/bytes.h"
#include "formats/common/text.h"
#include "shardcheck/cards.h"
#include "shardcheck/charts.h"
#include "shardcheck/report_style.h"
#include "shardcheck/summary.h"

namespace shard::cli {
namespace {

constexpr std::size_t max_name_bytes = 500;
constexpr std::size_t max_message_bytes = 1000;
constexpr std::size_t max_shard_columns = 60;
constexpr std::size_t max_splits = 50;
constexpr std::size_t max_classes = 30;
constexpr std::size_t max_task_groups = 100;
/// Before Base64, which adds a third.
constexpr std::size_t thumbnail_budget_bytes = 4'000'000;
/// A page of this size gets no more cards. The tables and charts after them take less than 2 MB.
constexpr std::size_t card_budget_bytes = 7'500'000;

std::string score_label(double edge) { return fmt::format("{:.2f}", edge); }
std::string count_label(double edge) { return with_commas(static_cast<std::uint64_t>(edge)); }
std::string seconds_label(double edge) { return fmt::format("{:g}", edge); }
std::string bytes_label(double edge) { return byte_size(edge); }

CardSection section_of(const FindingCount& kind) {
  constexpr std::array tones{"bad", "unsure", "plain"};  // in the order of Severity
  return {fmt::format("{}-{}", name_of(kind.severity), kind.code),
          tones.at(static_cast<std::size_t>(kind.severity)), kind.code,
          counted(kind.count, name_of(kind.severity))};
}

/// Messages are written to follow a location on a terminal. On a card they stand alone.
std::string as_sentence(std::string_view message) {
  std::string text = clipped(message, max_message_bytes);
  // Any other first word may be a name, whose case matters.
  if (is_one_of(text.substr(0, text.find(' ')),
                std::array{"the", "this", "these", "a", "an", "no", "in", "most", "some", "only"}))
    text[0] = static_cast<char>(text[0] - 'a' + 'A');
  return text.ends_with('.') ? text : text + '.';
}

std::string describe(const Duplicate& one, bool is_first) {
  std::vector<std::string> parts{
      is_first ? "Original (kept)" : std::string(one.is_exact ? "Exact" : "Near") + " duplicate",
      one.is_other ? "in the --against data" : clipped(one.split, 64) + " split"};
  if (one.width > 0) parts.push_back(fmt::format("{}x{} pixels", one.width, one.height));
  if (!one.label.empty()) parts.push_back("labelled '" + clipped(one.label, 60) + "'");
  return joined(parts, ", ") + '.';
}

/// The names of all splits, the largest first.
std::vector<std::string> splits_by_size(const CheckResult& result) {
  std::map<std::string, std::uint64_t> sizes;
  for (const ShardInfo& shard : result.shard_list) sizes[shard.split] += shard.samples;
  if (const auto bins = result.audit.histograms.find("sample_bytes");
      bins != result.audit.histograms.end()) {
    for (const Bin& bin : bins->second) {
      for (const auto& [split, count] : bin.by_split) sizes[split] += count;
    }
  }
  std::vector<std::string> splits;
  splits.reserve(sizes.size());
  for (const auto& [split, size] : sizes) splits.push_back(split);
  std::ranges::stable_sort(splits, std::greater(), [&](const auto& one) { return sizes.at(one); });
  return splits;
}

class ReportBuilder {
 public:
  ReportBuilder(const CheckResult& result, const CheckOptions& options)
      : result_(result),
        options_(options),
        page_("shardcheck report: " + clipped(listed(options.inputs, 3), 160), report_style),
        splits_(splits_by_size(result)) {
    leave_out(max_charted_splits, splits_.size(), "splits in the charts");
    splits_.resize(std::min(splits_.size(), max_charted_splits));
  }

  std::string html(std::string_view command) {
    add_verdict();
    add_findings();
    add_duplicates();
    add_groups();
    add_classes();
    add_histograms();
    add_shards();
    if (omitted_thumbnails_ > 0)
      left_out_.push_back(counted(omitted_thumbnails_, "thumbnail") + ", to keep the page small");
    page_.add_list("Not shown on this page (use --json to get more)", left_out_);
    page_.add_heading("Command");
    page_.add_code(clipped(command, 4000));
    page_.add_paragraph("The check took " + describe_time(result_) + '.');
    return page_.html();
  }

 private:
  void leave_out(std::uint64_t shown, std::uint64_t all, std::string_view what) {
    if (shown < all)
      left_out_.push_back(
          fmt::format("{} of {} {}", with_commas(all - shown), with_commas(all), what));
  }

  [[nodiscard]] bool has_room_for_cards() const { return page_.size() < card_budget_bytes; }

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
  }

  Card card_of(std::size_t position) {
    const Finding& finding = result_.findings.listed[position];
    const AuditResult& audit = result_.audit;
    Location file = finding.where;
    file.key.clear();
    Card card{.key = clipped(finding.where.key, max_name_bytes),
              .text = as_sentence(finding.message),
              .place = clipped(to_string(file), max_name_bytes)};
    if (card.key.empty()) std::swap(card.key, card.place);
    if (audit.thumbnails.contains(position))
      card.jpeg = thumbnail_if_room(audit.thumbnails.at(position));
    if (audit.boxes.contains(position)) card.box = audit.boxes.at(position);
    return card;
  }

  void add_findings() {
    const std::vector<Finding>& listed = result_.findings.listed;
    const std::vector<FindingCount>& kinds = result_.findings.counts;
    if (kinds.empty()) return;
    page_.add_heading("Findings");
    page_.add_markup("<nav>\n");
    for (const FindingCount& kind : kinds) page_.add_markup(link_html(section_of(kind)));
    page_.add_markup("</nav>\n<div class=\"sections\">\n");
    for (const FindingCount& kind : kinds) {
      const std::size_t max_cards = has_room_for_cards() ? AuditResult::max_thumbnails_per_code : 0;
      std::vector<Card> cards;
      for (std::size_t i = 0; i < listed.size() && cards.size() < max_cards; ++i) {
        if (listed[i].code == kind.code && listed[i].severity == kind.severity)
          cards.push_back(card_of(i));
      }
      CardSection section = section_of(kind);
      if (cards.size() < kind.count) section.subtitle += fmt::format(", {} shown", cards.size());
      page_.add_markup(cards_html(section, cards));
      leave_out(cards.size(), kind.count, "findings with the code " + kind.code);
    }
    page_.add_markup("</div>\n");
  }

  void add_duplicates() {
    if (!result_.audit.duplicates) return;
    const DuplicateSummary& duplicates = *result_.audit.duplicates;
    page_.add_heading("Duplicates");
    page_.add_paragraph(describe_duplicates(duplicates) + '.');
    page_.add_markup("<div class=\"sections\">\n");
    std::size_t shown = 0;
    for (const DuplicateGroup& group : duplicates.listed) {
      if (shown == DuplicateSummary::max_with_thumbnails || !has_room_for_cards()) break;
      std::vector<Card> cards;
      for (const Duplicate& one : group.listed) {
        if (cards.size() == DuplicateGroup::max_thumbnails) break;
        cards.push_back({.jpeg = thumbnail_if_room(one.thumbnail),
                         .key = clipped(one.key, max_name_bytes),
                         .text = describe(one, cards.empty()),
                         .place = clipped(one.path, max_name_bytes)});
      }
      CardSection section{.tone = "plain",
                          .title = fmt::format("Group {}", ++shown),
                          .subtitle = counted(group.samples, "sample")};
      if (cards.size() < group.samples) section.subtitle += fmt::format(", {} shown", cards.size());
      page_.add_markup(cards_html(section, cards));
    }
    page_.add_markup("</div>\n");
    leave_out(shown, duplicates.groups, "groups of duplicates");
  }

  void add_groups() {
    for (const Breakdown& breakdown : result_.audit.breakdowns) {
      const std::string field = clipped(breakdown.field, 40);
      page_.add_heading(field.empty() ? "Error rate" : "Error rate by " + field);
      page_.add_headed_table(group_table(breakdown, options_.audit, max_task_groups));
      leave_out(max_task_groups, breakdown.groups.size(), "groups by " + field);
    }
    if (result_.audit.breakdowns.empty()) return;
    page_.add_paragraph(describe_error_sources(result_.audit, options_.audit.confidence) + '.');
  }

  /// The smallest classes matter as much as the largest, so the middle ones are left out.
  void add_classes() {
    std::vector<ClassCount> classes = result_.audit.classes;
    if (classes.empty()) return;
    leave_out(max_classes, classes.size(), "classes");
    page_.add_heading(classes.size() > max_classes ? "Samples in the largest and smallest classes"
                                                   : "Samples per class");
    if (classes.size() > max_classes)
      classes.erase(classes.begin() + (max_classes / 2), classes.end() - (max_classes / 2));
    page_.add_markup(class_chart(classes, splits_));
  }

  /// A row of charts, one for each split. `columns_of` returns nothing for a split without data.
  void add_charts(std::string_view title, bool labels_at_edges, const auto& columns_of) {
    const bool is_wide = splits_.size() == 2;
    std::string charts;
    for (std::size_t i = 0; i < splits_.size(); ++i) {
      const std::vector<ChartEntry> columns = columns_of(splits_[i]);
      if (!columns.empty())
        charts +=
            column_chart(clipped(printable(splits_[i]), 22), i, columns, labels_at_edges, is_wide);
    }
    page_.add_markup(fmt::format("<div><h3>{}</h3>\n<div class=\"charts{}\">\n{}</div></div>\n",
                                 escape_html(title), is_wide ? " wide" : "", charts));
  }

  void add_histograms() {
    const auto& histograms = result_.audit.histograms;
    if (histograms.empty()) return;
    page_.add_heading("Distributions by split");
    page_.add_markup("<div class=\"chart-rows\">\n");
    for (const auto& [name, title, label] :
         {std::tuple("sample_bytes", "Sample size", &bytes_label),
          std::tuple("shorter_side", "Shorter side of the image, in pixels", &count_label),
          std::tuple("duration", "Duration, in seconds", &seconds_label),
          std::tuple("sample_rate", "Sample rate, in Hz", &count_label),
          std::tuple("channels", "Audio channels", &count_label),
          std::tuple("frames", "Video frames", &count_label),
          std::tuple("video_shorter_side", "Shorter side of the video, in pixels", &count_label),
          std::tuple("sharpness", "Image sharpness", &score_label),
          std::tuple("brightness", "Image brightness", &score_label),
          std::tuple("contrast", "Image contrast", &score_label)}) {
      if (!histograms.contains(name)) continue;
      // All splits have the same bins, so that their charts can be compared.
      const bool has_ranges = !is_one_of(name, std::array{"sample_rate", "channels"});
      add_charts(title, has_ranges,
                 [&bins = histograms.at(name), edge = label, has_ranges](const std::string& split) {
                   std::vector<ChartEntry> columns;
                   columns.reserve(bins.size() + 1);
                   for (const Bin& bin : bins)
                     columns.push_back({edge(bin.from), count_in(bin.by_split, split)});
                   if (has_ranges) columns.push_back({edge(bins.back().to)});
                   return columns;
                 });
    }
    page_.add_markup("</div>\n");
  }

  void add_shards() {
    if (result_.shard_list.empty()) return;
    page_.add_heading("Shards");
    std::map<std::string, std::vector<ShardInfo>> by_split;
    for (const ShardInfo& shard : result_.shard_list) by_split[shard.split].push_back(shard);
    std::vector<TextRow> rows;
    bool has_many_shards = false;
    for (const auto& [split, own] : by_split) {
      has_many_shards = has_many_shards || own.size() > max_shard_columns;
      if (rows.size() == max_splits) continue;
      const auto [fewest, most] = std::ranges::minmax(own, {}, &ShardInfo::samples);
      const auto [smallest, largest] = std::ranges::minmax(own, {}, &ShardInfo::bytes);
      rows.push_back({clipped(split, 64), with_commas(own.size()),
                      with_commas(fewest.samples) + " to " + with_commas(most.samples),
                      byte_size(smallest.bytes) + " to " + byte_size(largest.bytes)});
    }
    page_.add_table({"split", "shards", "samples per shard", "shard size"}, rows);
    leave_out(rows.size(), by_split.size(), "splits in the table of shards");

    const char* const title =
        !has_many_shards
            ? "Samples per shard"
            : "Samples per shard (a bar that covers several shards shows the smallest)";
    add_charts(title, false, [&](const std::string& split) {
      const std::vector<ShardInfo>& shards = by_split[split];
      std::vector<ChartEntry> columns;
      for (std::size_t i = 0; i < shards.size(); ++i) {
        if (i % divide_up(shards.size(), max_shard_columns) == 0)
          columns.push_back({with_commas(i), shards[i].samples});
        columns.back().value = std::min(columns.back().value, shards[i].samples);
      }
      return columns;
    });
  }

  const CheckResult& result_;
  const CheckOptions& options_;
  Page page_;
  std::vector<std::string> splits_;  ///< The splits that have charts.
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
