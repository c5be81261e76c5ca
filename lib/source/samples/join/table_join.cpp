// A sort-merge join: samples and rows are sorted by match key, and matched one key at a time.
#include "source/samples/join/table_join.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "formats/common/text.h"
#include "formats/table/encoding.h"

namespace shard {
namespace {

/// Set in the key of a row, so that rows follow samples within the sorter's eight-byte prefix.
constexpr std::uint64_t row_bit = 1;

/// A name as a table would spell it.
std::string as_in_table(std::string_view name) { return to_nfc(name_as_utf8(name)); }

template <class T>
T& reuse_next(std::vector<T>& items, std::size_t& count) {
  if (count == items.size()) items.emplace_back();
  return items[count++];
}

}  // namespace

void TableJoin::begin_table(RowOrigin origin) {
  const table::PathContext& path_context = origin.path_context;
  covered_folders_.insert(path_context.is_relative_to_table ? path_context.folder : "");
  origins_.push_back(std::move(origin));
  has_rows_ = false;
}

void TableJoin::add_row(const table::TableRow& row, const table::RowContent& content) {
  const auto origin = static_cast<std::uint32_t>(origins_.size() - 1);
  const std::string& path = content.path;
  if (!row.fault.empty() || path.empty()) {
    skip_row({&origins_.back(), row.number, {path}}, "bad_row",
             row.fault.empty() ? "it names no file" : row.fault);
    return;
  }
  if (row.is_short) {
    context_.findings.add(Severity::warning, "short_row", {.path = path},
                          JoinedRow{&origins_.back(), row.number}.location() +
                              " has fewer cells than there are columns, so the last were taken for "
                              "empty; check that it is whole");
  }
  if (content.label) applier_.note_label(origins_.back(), row.number, *content.label);
  std::string& common = origins_.back().path_context.common_folder;
  if (!std::exchange(has_rows_, true)) common = path.substr(0, path.rfind('/') + 1);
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
  std::uint64_t key = 0;
  sorted_.drain([&](std::string_view record) {
    std::uint64_t next = 0;
    record = from_record(record, next);
    if (std::exchange(key, next | row_bit) != (next | row_bit)) join_partition(take);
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
  join_partition(take);
  applier_.check_splits();
}

void TableJoin::join_partition(const CandidateSink& take) {
  index_names();
  matches_.clear();
  for (JoinedRow& row : std::span(rows_).first(std::exchange(row_count_, 0))) claim(row);
  std::ranges::sort(matches_, {}, [](const RowMatch& claim) {
    return std::tuple(claim.match.sample, claim.match.rank(), claim.row);
  });

  std::span<const RowMatch> rest = matches_;
  for (std::size_t number = 0; number < sample_count_; ++number) {
    const auto count_while = [&](auto holds) {
      return static_cast<std::size_t>(std::ranges::find_if_not(rest, holds) - rest.begin());
    };
    const std::size_t own =
        count_while([&](const RowMatch& claim) { return claim.match.sample == number; });
    const std::size_t best = std::min(own, count_while([&](const RowMatch& claim) {
                                        return claim.match.rank() == rest[0].match.rank();
                                      }));
    for (const RowMatch& lesser : rest.subspan(best, own - best)) {
      skip_row(*lesser.row, "no_file",
               fmt::format("the only file like it is better named by {}", rest[0].row->location()));
    }
    Candidate& candidate = samples_[number];
    if (!candidate.is_dropped && !complete(candidate, rest.first(best)))
      candidate.is_dropped = true;
    take(candidate);
    rest = rest.subspan(own);
  }
  sample_count_ = 0;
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
    const bool may_be_columns = origin.is_list && row.content.path.find(' ') != std::string::npos;
    skip_row(row, "no_file",
             may_be_columns ? "the sources have no such file; if its spaces separate columns, put "
                              "a header above them, or give the path's place, as in --path-column 2"
                            : "the sources have no such file");
  } else if (match->rival) {
    skip_row(row, "ambiguous_row",
             fmt::format("it could be {} or {}; put the folder in the table",
                         samples_[match->sample].sample.first_file().path,
                         samples_[*match->rival].sample.first_file().path));
  } else {
    matches_.push_back({*match, &row});
    if (match->rule != MatchRule::without_common_folder || !warned_tables_.insert(&origin).second)
      return;
    context_.findings.add(
        Severity::warning, "other_folder", {.path = origin.name},
        fmt::format("its paths begin with {}, which was taken for the source; check that it is",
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

bool TableJoin::complete(Candidate& candidate, std::span<const RowMatch> matches) {
  if (matches.empty()) {
    if (!is_covered(candidate.stem)) return applier_.apply_nothing(candidate);
    return applier_.skip_sample(
        candidate, "no_row",
        fmt::format("no row of {} names it",
                    origins_.size() == 1 ? origins_[0].name : "the tables"));
  }
  own_rows_.clear();
  for (const RowMatch& claim : matches) own_rows_.push_back(claim.row);
  return applier_.apply(candidate, own_rows_);
}

void TableJoin::skip_row(const JoinedRow& row, const char* reason, const std::string& why) {
  const Skip skip{.path = row.content.path.empty() ? row.origin->name : row.content.path,
                  .reason = reason,
                  .message = fmt::format("{}: {}", row.location(), why)};
  if (has_file_filter_ && skip.reason == "no_file") {
    context_.skips.add_filtered(skip);
    return;
  }
  ++stray_rows_;
  context_.skips.add_fault(skip);
}

}  // namespace shard
