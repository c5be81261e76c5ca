// A sort-merge join: samples and rows are sorted by match key, and matched one key at a time.
#include "source/samples/join/table_join.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/message.h"
#include "base/wording.h"
#include "formats/common/text.h"
#include "formats/table/encoding.h"

namespace shard {
namespace {

/// Set in the key of a row, so that rows follow samples within the sorter's eight-byte prefix.
constexpr std::uint64_t row_bit = 1;

/// A name as a table would spell it.
std::string as_in_table(std::string_view name) { return to_nfc(name_as_utf8(name)); }

/// A pattern for --include that matches the folder of `path`, and no other folder.
std::string folder_pattern(std::string_view path) {
  std::string pattern;
  for (const char c : folders_of(path)) {
    if (std::string_view("*?[\\").find(c) != std::string_view::npos) pattern += '\\';
    pattern += c;
  }
  return pattern + '*';
}

Message explain_ambiguity(std::string_view first, std::string_view second) {
  Message why =
      message("the row matches both '{}' and '{}'. Write each file's full path in the table", first,
              second);
  const auto is_in_folder_of = [](std::string_view path, std::string_view other) {
    return ascii_lower(path).starts_with(ascii_lower(folders_of(other)));
  };
  if (is_in_folder_of(first, second) || is_in_folder_of(second, first)) return why;
  return why + message(
                   ". Or, if the table describes only one of these folders, select that folder "
                   "with <include {}> or <include {}>",
                   shell_word(folder_pattern(first)), shell_word(folder_pattern(second)));
}

template <class T>
T& reuse_next(std::vector<T>& items, std::size_t& count) {
  if (count == items.size()) items.emplace_back();
  return items[count++];
}

}  // namespace

void TableJoin::begin_table(RowOrigin origin) {
  const table::PathContext& path_context = origin.path_context;
  const bool is_for_folder = path_context.is_relative_to_table || origin.is_only_for_folder;
  covered_folders_.insert(is_for_folder ? path_context.folder : "");
  origins_.push_back(std::move(origin));
  has_rows_ = false;
}

void TableJoin::add_row(const table::TableRow& row, const table::RowContent& content) {
  const auto origin = static_cast<std::uint32_t>(origins_.size() - 1);
  const std::string& path = content.path;
  if (!row.fault.empty() || path.empty()) {
    skip_row({&origins_.back(), row.number, {path}}, "bad_row",
             row.fault.empty() ? "the row has no file name" : row.fault);
    return;
  }
  if (row.is_short) {
    context_.findings.add(Severity::warning, "short_row", {.path = path},
                          JoinedRow{&origins_.back(), row.number}.location() +
                              " has fewer cells than the table has columns. The missing cells at "
                              "the end were treated as empty. Check that the row is complete");
  }
  if (content.label) applier_.note_label(origins_.back(), row.number, *content.label);
  std::string& common = origins_.back().path_context.common_folder;
  if (!std::exchange(has_rows_, true)) common = folders_of(path);
  while (!path.starts_with(common))
    common.erase(common.size() < 2 ? 0 : common.rfind('/', common.size() - 2) + 1);

  row_record_.clear();
  append_record(row_record_, table::match_key(path) | row_bit, origin, row.number, path,
                content.label, content.members, content.split);
  sorted_.add(row_record_);
}

std::uint64_t TableJoin::add_sample(const Candidate& candidate) {
  const std::uint64_t key = table::match_key(as_in_table(candidate.stem));
  // The order of the samples of one key shows in the stored message for an ambiguous row.
  const std::uint32_t class_order = __builtin_bswap32(candidate.class_id.value_or(UINT32_MAX));
  sample_record_.clear();
  append_record(sample_record_, key & ~row_bit, candidate.split, class_order, candidate.is_dropped,
                candidate);
  sorted_.add(sample_record_);
  return key;
}

void TableJoin::drain(const CandidateSink& take) {
  applier_.check_labels();
  const auto join = [&] { join_partition(take); };
  if (std::ranges::any_of(origins_, &RowOrigin::has_only_names)) {
    Sorter again(context_.job, context_.scratch, context_.job.memory_for(memory_share::plan_sort));
    decide_on_lists(again);
    for_each_partition(again, nullptr, join);
  } else {
    for_each_partition(sorted_, nullptr, join);
  }
  unmatched_.finish();
  applier_.check_splits();
}

void TableJoin::for_each_partition(Sorter& records, Sorter* copy,
                                   const std::function<void()>& visit) {
  const auto flush = [&] {
    index_names();
    visit();
    sample_count_ = row_count_ = 0;
  };
  std::uint64_t key = 0;
  records.drain([&](std::string_view record) {
    if (copy != nullptr) copy->add(record);
    std::uint64_t next = 0;
    record = from_record(record, next);
    if (std::exchange(key, next | row_bit) != (next | row_bit)) flush();
    if ((next & row_bit) == 0) {
      Candidate& candidate = reuse_next(samples_, sample_count_);
      std::uint32_t class_order = 0;
      from_record(record, candidate.split, class_order, candidate.is_dropped, candidate);
      return;
    }
    JoinedRow& row = reuse_next(rows_, row_count_);
    std::uint32_t origin = 0;
    from_record(record, origin, row.number, row.content.path, row.content.label,
                row.content.members, row.content.split);
    row.origin = &origins_[origin];
  });
  flush();
}

/// A list that shares no sample with the other tables adds to them, as Kaggle's test.csv does.
void TableJoin::decide_on_lists(Sorter& copy) {
  bool names_a_file = false;
  for_each_partition(sorted_, &copy, [&] {
    std::set<std::pair<std::size_t, bool>> named;
    for (const JoinedRow& row : std::span(rows_).first(row_count_)) {
      const auto match = matcher_.find(row.content.path, row.origin->path_context);
      if (!match || match->rival) continue;
      const bool is_listed = row.origin->has_only_names;
      named.emplace(match->sample, is_listed);
      names_a_file = names_a_file || is_listed;
      lists_select_ = lists_select_ || named.contains({match->sample, !is_listed});
    }
  });
  // A list whose paths are all wrong must not let every sample through.
  lists_select_ = lists_select_ || (!names_a_file && !has_file_filter_);
  const bool adds_held_out =
      !lists_select_ && std::ranges::any_of(origins_, [](const RowOrigin& origin) {
        return origin.has_only_names && origin.path_context.split > SplitKind::training;
      });
  for (RowOrigin& origin : origins_) origin.is_beside_held_out = adds_held_out;
}

void TableJoin::join_partition(const CandidateSink& take) {
  matches_.clear();
  for (JoinedRow& row : std::span(rows_).first(row_count_)) claim(row);
  std::ranges::sort(matches_, {}, [](const RowMatch& claim) {
    return std::tuple(claim.match.sample, claim.row->origin->has_only_names, claim.match.rank(),
                      claim.row);
  });

  std::span<const RowMatch> rest = matches_;
  for (std::size_t number = 0; number < sample_count_; ++number) {
    take_best(rest, number, false, own_rows_);
    take_best(rest, number, true, list_rows_);
    Candidate& candidate = samples_[number];
    unmatched_.note_sample(candidate.sample);
    if (!candidate.is_dropped && !complete(candidate)) candidate.is_dropped = true;
    take(candidate);
  }
}

void TableJoin::take_best(std::span<const RowMatch>& rest, std::size_t sample, bool has_only_names,
                          std::vector<JoinedRow*>& rows) {
  rows.clear();
  for (const RowMatch* best = rest.data(); !rest.empty(); rest = rest.subspan(1)) {
    const auto& [match, row] = rest[0];
    if (match.sample != sample || row->origin->has_only_names != has_only_names) break;
    if (match.rank() == best->match.rank()) {
      rows.push_back(row);
    } else {
      skip_row(*row, "no_file",
               fmt::format("the only file that could match this row is matched more exactly by {}",
                           best->row->location()));
    }
  }
}

void TableJoin::index_names() {
  matcher_.clear();
  respelled_.clear();
  if (row_count_ == 0) return;
  const auto add = [&](std::string_view name, std::size_t number) {
    matcher_.add(
        std::ranges::all_of(name, is_ascii) ? name : respelled_.emplace_back(as_in_table(name)),
        number);
  };
  for (std::size_t number = 0; number < sample_count_; ++number) {
    add(samples_[number].stem, number);
    for (const PlannedMember& member : samples_[number].sample.members) {
      if (!member.is_generated()) add(member.path, number);
    }
  }
  matcher_.sort();
}

void TableJoin::claim(JoinedRow& row) {
  using MatchRule = table::PathMatcher::MatchRule;
  const RowOrigin& origin = *row.origin;
  const std::optional<table::PathMatcher::Match> match =
      matcher_.find(row.content.path, origin.path_context);
  if (!match) {
    unmatched_.add(row, sample_count_ == 0 ? "" : samples_[0].sample.first_file().path);
    return;
  }
  unmatched_.note_match(origin);
  if (match->rival) {
    has_ambiguous_rows_ = true;
    skip_row(row, "ambiguous_row",
             explain_ambiguity(samples_[match->sample].sample.first_file().path,
                               samples_[*match->rival].sample.first_file().path));
  } else if (is_exact_ && !match->is_exact) {
    skip_row(row, "inexact_row", samples_[match->sample].sample.key);
  } else {
    matches_.push_back({*match, &row});
    if (match->rule != MatchRule::without_common_folder || !warned_tables_.insert(&origin).second)
      return;
    context_.findings.add(Severity::warning, "other_folder", {.path = origin.name},
                          fmt::format("the paths in this table begin with {}, which was assumed to "
                                      "mean the source folder. Check that this is right",
                                      origin.path_context.common_folder));
  }
}

bool TableJoin::is_covered(std::string_view stem) const {
  for (std::size_t end = 0;; ++end) {
    if (covered_folders_.contains(stem.substr(0, end))) return true;
    end = stem.find('/', end);
    if (end == std::string_view::npos) return false;
  }
}

std::string TableJoin::name_tables(bool has_only_names) const {
  std::vector<std::string> names;
  for (const RowOrigin& origin : origins_) {
    if (origin.has_only_names == has_only_names) names.push_back(origin.name);
  }
  return joined(names, " or ");
}

bool TableJoin::complete(Candidate& candidate) {
  const auto skip = [&](const std::string& tables) {
    return applier_.skip_sample(candidate, "no_row",
                                fmt::format("no row of {} matches this file", tables));
  };
  const auto yields = [](const JoinedRow* row) { return row->origin->yields; };
  if (!std::ranges::all_of(own_rows_, yields)) std::erase_if(own_rows_, yields);
  if (lists_select_) {
    if (list_rows_.empty() || own_rows_.empty()) return skip(name_tables(list_rows_.empty()));
    return applier_.apply(candidate, own_rows_, list_rows_);
  }
  if (!own_rows_.empty() || !list_rows_.empty())
    return applier_.apply(candidate, own_rows_.empty() ? list_rows_ : own_rows_, {});
  if (selects_) {
    context_.skips.add_filtered(candidate.sample.skipped(
        {.reason = "unlisted", .message = "none of the lists of splits names this sample"}));
    return false;
  }
  if (!is_covered(candidate.stem)) return applier_.apply_nothing(candidate);
  return skip(origins_.size() == 1 ? origins_[0].name : "the tables");
}

void TableJoin::skip_row(const JoinedRow& row, const char* reason, const Message& why) {
  const Skip skip{.path = row.content.path.empty() ? row.origin->name : row.content.path,
                  .reason = reason,
                  .message = message("{}: ", row.location()) + why};
  if (has_file_filter_ && skip.reason == "no_file") {
    context_.skips.add_filtered(skip);
    return;
  }
  ++stray_rows_;
  context_.skips.add_fault(skip);
}

}  // namespace shard
