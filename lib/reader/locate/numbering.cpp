// Groups shards into series by their names, and reports the gaps in each.
#include "reader/locate/numbering.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/wording.h"
#include "reader/locate/shard_names.h"

namespace shard {
namespace {

struct NumberedShard {
  const ShardFile* file = nullptr;
  std::uint64_t number = 0;

  [[nodiscard]] Path folder() const { return file->path.parent_path(); }
  [[nodiscard]] ShardName name() const { return ShardName(file->path.filename().native()); }
};

/// Sorted by number.
using NumberedSeries = std::vector<NumberedShard>;

struct NumberingGaps {
  std::uint64_t unnamed = 0;
  std::uint64_t missing = 0;  ///< The unnamed shards that do not exist.
  Path first_missing;
};

bool repeats_a_number(const NumberedSeries& series) {
  return std::ranges::adjacent_find(series, {}, &NumberedShard::number) != series.end();
}

class NumberingCheck {
 public:
  NumberingCheck(bool accepts_first_few, FindingLog& findings)
      : accepts_first_few_(accepts_first_few), findings_(findings) {}

  void check(const NumberedSeries& series) {
    if (const std::optional<std::uint64_t> total = series.front().name().total) {
      check_against_total(series, *total);
    } else {
      check_plain_numbers(series);
    }
  }

 private:
  /// The numbers on disk. Hugging Face once put a hash after them, so names cannot be predicted.
  const std::set<std::uint64_t>& numbers_beside(const NumberedShard& shard) {
    const auto [folder, is_new] = on_disk_.try_emplace(folder_of(shard.file->path));
    if (is_new) {
      for (const std::string& file : probe_folder(folder->first)) {
        if (!format_by_name(file) && !(shard.file->is_table && table_stem(file))) continue;
        const ShardName name(file);
        if (name.number) folder->second[{name.prefix, name.total}].insert(*name.number);
      }
    }
    const ShardName name = shard.name();
    return folder->second[{name.prefix, name.total}];
  }

  NumberingGaps find_gaps(const NumberedSeries& series, std::uint64_t first, std::uint64_t last) {
    std::set<std::uint64_t> present;
    for (const NumberedShard& shard : series) present.insert(shard.number);
    NumberingGaps gaps{.unnamed = last - first + 1 - present.size()};
    if (gaps.unnamed == 0) return gaps;
    const std::set<std::uint64_t>& beside = numbers_beside(series.front());
    present.insert(beside.lower_bound(first), beside.upper_bound(last));
    gaps.missing = last - first + 1 - present.size();
    while (present.contains(first)) ++first;
    gaps.first_missing = series.front().folder() / series.front().name().with_number(first);
    return gaps;
  }

  void check_against_total(const NumberedSeries& series, std::uint64_t total) {
    const std::uint64_t highest = series.back().number;
    if (highest > total || total > max_shards) return;
    // Some tools count from 1, and some give the last number in place of the total.
    const bool ends_at_total = highest == total || (series.size() < total &&
                                                    numbers_beside(series.front()).contains(total));
    const std::uint64_t first = ends_at_total && series.front().number > 0 ? 1 : 0;
    const std::uint64_t last = ends_at_total ? total : total - 1;
    const NumberingGaps gaps = find_gaps(series, first, last);
    if (gaps.unnamed == 0) return;
    const ShardFile& shard = *series.front().file;
    const std::string all = counted(last - first + 1, "shard");
    if (gaps.missing == gaps.unnamed && !shard.is_named) {
      const bool is_accepted = accepts_first_few_ && gaps.missing == last - highest;
      findings_.add(is_accepted ? Severity::warning : Severity::error, "missing_shard",
                    ShardFile{gaps.first_missing}.at(),
                    fmt::format("the shard is missing. In total, the series is missing {} of its "
                                "{}. Restore the missing shards{}",
                                with_commas(gaps.missing), all,
                                is_accepted ? "" : ", or pass the shards that you have by name"));
      return;
    }
    const bool is_alone = series.size() == 1 && shard.is_named;
    findings_.add(
        gaps.missing == 0 || is_alone ? Severity::note : Severity::warning, "partial", shard.at(),
        fmt::format("the inputs leave out {} of the {} in this series (missing on disk: {}){}",
                    with_commas(gaps.unnamed), all, with_commas(gaps.missing),
                    gaps.missing == 0 ? ". Pass the folder to read all shards"
                                      : fmt::format(". Restore the missing shards (first: {})",
                                                    gaps.first_missing.native())));
  }

  /// Sparse numbers, and those that neither start at 0 or 1 nor are padded, are ids or years.
  void check_plain_numbers(const NumberedSeries& series) {
    const std::uint64_t first = series.front().number;
    const std::uint64_t last = series.back().number;
    const bool is_padded = series.front().name().digits > std::to_string(first).size();
    if ((first > 1 && !is_padded) || last - first >= 4 * series.size()) return;
    const NumberingGaps gaps = find_gaps(series, first, last);
    if (gaps.missing == 0 || file_type(gaps.first_missing) != FileType::missing) return;
    findings_.add(
        Severity::warning, "numbering_gap", {.path = gaps.first_missing},
        fmt::format("this shard does not exist, so the numbering from {} to {} has a gap ({} "
                    "missing in total). If shards were lost, restore them from a copy",
                    first, last, with_commas(gaps.missing)));
  }

  using SeriesKey = std::pair<std::string, std::optional<std::uint64_t>>;

  bool accepts_first_few_;
  FindingLog& findings_;
  std::map<Path, std::map<SeriesKey, std::set<std::uint64_t>>> on_disk_;
};

/// An upload with another number of shards, or other hashes in their names, leaves the old ones.
void report_mixed_sets(std::span<const ShardFile> shards, FindingLog& findings) {
  std::map<Path, const ShardFile*> first_of;
  for (const ShardFile& shard : shards) {
    const ShardName name(shard.path.filename().native());
    if (shard.recorded != nullptr || !name.total) continue;
    const auto [first, is_new] = first_of.emplace(
        shard.path.parent_path() / (name.prefix + std::to_string(*name.number)), &shard);
    if (is_new) continue;
    findings.add(Severity::warning, "mixed_shard_sets", shard.at(),
                 fmt::format("this shard has the same number as {}, so two versions of the data "
                             "were read. Pass only the shards of one version",
                             first->second->path.filename().native()));
  }
}

}  // namespace

void check_numbering(std::span<const ShardFile> shards, bool accepts_first_few,
                     FindingLog& findings) {
  std::map<std::tuple<std::string, std::optional<std::uint64_t>, std::string>, NumberedSeries> all;
  for (const ShardFile& shard : shards) {
    const bool is_listed = shard.external_count && shard.external_count->bytes;
    if (shard.recorded != nullptr || shard.pipe_copy || is_listed) continue;
    const ShardName name(shard.path.filename().native());
    if (name.number)
      all[{name.prefix, name.total, name.total ? shard.split() : ""}].push_back(
          {&shard, *name.number});
  }
  NumberingCheck check(accepts_first_few, findings);
  for (auto& [key, series] : all) {
    std::ranges::stable_sort(series, {}, &NumberedShard::number);
    // One series may be spread over several folders, or each folder may have its own.
    std::map<Path, NumberedSeries> by_folder;
    const bool is_spread = !repeats_a_number(series);
    for (const NumberedShard& shard : series)
      by_folder[is_spread ? Path() : shard.folder()].push_back(shard);
    for (const auto& [folder, own] : by_folder) check.check(own);
  }
  report_mixed_sets(shards, findings);
}

}  // namespace shard
