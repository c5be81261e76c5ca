#include "jobs/pack/table_join.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/format.h"
#include "formats/common/text.h"
#include "formats/table/encoding.h"

namespace shard {
namespace {

/// The last bit of a record's key. There it settles their order within the sort's eight-byte
/// prefix.
constexpr std::uint64_t row_bit = 1;

/// A name as a table would spell it.
std::string as_in_table(std::string_view name) { return to_nfc(guess_utf8(name)); }

template <class T>
T& reuse_next(std::vector<T>& items, std::size_t& count) {
  if (count == items.size()) items.emplace_back();
  return items[count++];
}

}  // namespace

void TableJoin::begin_table(RowOrigin origin) {
  const table::PathContext& path_context = origin.path_context;
  covered_folders_.insert(path_context.is_only_from_there ? path_context.folder : "");
  origins_.push_back(std::move(origin));
  has_rows_ = false;
}

void TableJoin::add_row(const table::Row& row, const table::RowContent& contribution) {
  const auto origin = static_cast<std::uint32_t>(origins_.size() - 1);
  const std::string& path = contribution.path;
  if (!row.fault.empty() || path.empty()) {
    skip_row({&origins_.back(), row.number, {path}}, "bad_row",
             row.fault.empty() ? "it names no file" : row.fault);
    return;
  }
  if (row.is_short) {
    context_.findings.add(Severity::warning, "short_row", {.path = path},
                          JoinedRow{&origins_.back(), row.number}.place() +
                              " has fewer cells than there are columns, so the last were taken for "
                              "empty; check that it is whole");
  }
  if (contribution.label) applier_.note_label(origins_.back(), row.number, *contribution.label);
  std::string& common = origins_.back().path_context.common_folder;
  if (!std::exchange(has_rows_, true)) common = path.substr(0, path.rfind('/') + 1);
  while (!path.starts_with(common))
    common.erase(common.size() < 2 ? 0 : common.rfind('/', common.size() - 2) + 1);

  std::string& record = row_record_;
  record.clear();
  put_big_endian(record, table::match_key(path) | row_bit);
  put_big_endian(record, origin);
  put_big_endian(record, row.number);
  put_text(record, path);
  put<std::uint8_t>(record, contribution.label ? 1 : 0);
  if (contribution.label) put_text(record, *contribution.label);
  for (const auto& [field, content] : contribution.members) {
    put_text(record, field);
    put_text(record, content);
  }
  sorted_.add(record);
}

std::uint64_t TableJoin::add_sample(const Candidate& candidate) {
  const std::uint64_t key = table::match_key(as_in_table(candidate.stem));
  std::string& record = sample_record_;
  record.clear();
  put_big_endian(record, key & ~row_bit);
  put(record, candidate.split);
  put(record, candidate.class_id.value_or(no_class));
  put<std::uint8_t>(record, candidate.is_dropped ? 1 : 0);
  put_text(record, candidate.stem);
  put_sample(record, candidate.sample);
  sorted_.add(record);
  return key;
}

void TableJoin::drain(const CandidateSink& take) {
  applier_.require_labels_of_one_kind();
  std::uint64_t key = 0;
  sorted_.drain([&](std::string_view record) {
    ByteReader reader(record);
    const auto next = get_big_endian<std::uint64_t>(reader);
    if (std::exchange(key, next | row_bit) != (next | row_bit)) settle_partition(take);
    if ((next & row_bit) == 0) {
      Candidate& candidate = reuse_next(samples_, sample_count_);
      candidate.split = reader.get<std::uint8_t>();
      const auto class_id = reader.get<std::uint32_t>();
      candidate.class_id = class_id == no_class ? std::nullopt : std::optional(class_id);
      candidate.is_dropped = reader.get<std::uint8_t>() != 0;
      candidate.stem = reader.get_text();
      parse_sample(reader.take(reader.size()), candidate.sample);
      return;
    }
    JoinedRow& row = reuse_next(rows_, row_count_);
    row.origin = &origins_[get_big_endian<std::uint32_t>(reader)];
    row.number = get_big_endian<std::uint64_t>(reader);
    row.content.path = reader.get_text();
    row.content.label = reader.get<std::uint8_t>() != 0
                            ? std::optional<std::string>(reader.get_text())
                            : std::nullopt;
    row.content.members.clear();
    while (!reader.empty()) {
      const std::string_view field = reader.get_text();
      row.content.members.emplace_back(field, reader.get_text());
    }
  });
  settle_partition(take);
}

void TableJoin::settle_partition(const CandidateSink& take) {
  index_names();
  claims_.clear();
  for (JoinedRow& row : std::span(rows_).first(std::exchange(row_count_, 0))) claim(row);
  std::ranges::sort(claims_, {}, [](const Claim& claim) {
    return std::tuple(claim.match.sample, claim.match.rank(), claim.row);
  });

  std::span<const Claim> rest = claims_;
  for (std::size_t number = 0; number < sample_count_; ++number) {
    const auto count_while = [&](auto holds) {
      return static_cast<std::size_t>(std::ranges::find_if_not(rest, holds) - rest.begin());
    };
    const std::size_t own =
        count_while([&](const Claim& claim) { return claim.match.sample == number; });
    const std::size_t best = std::min(own, count_while([&](const Claim& claim) {
                                        return claim.match.rank() == rest[0].match.rank();
                                      }));
    for (const Claim& lesser : rest.subspan(best, own - best)) {
      skip_row(*lesser.row, "no_file",
               fmt::format("the only file like it is better named by {}", rest[0].row->place()));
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
  using Way = table::Matcher::Way;
  const RowOrigin& origin = *row.origin;
  const std::optional<table::Matcher::Match> match =
      matcher_.find(row.content.path, origin.path_context);
  if (!match) {
    skip_row(row, "no_file", "the sources have no such file");
  } else if (match->rival) {
    skip_row(row, "ambiguous_row",
             fmt::format("it could be {} or {}; put the folder in the table",
                         samples_[match->sample].sample.first_file().path,
                         samples_[*match->rival].sample.first_file().path));
  } else {
    claims_.push_back({*match, &row});
    if (match->way != Way::without_common_folder || !told_of_folder_.insert(&origin).second) return;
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

bool TableJoin::complete(Candidate& candidate, std::span<const Claim> claims) {
  if (claims.empty()) {
    return !is_covered(candidate.stem) ||
           applier_.skip_sample(
               candidate, "no_row",
               fmt::format("no row of {} names it",
                           origins_.size() == 1 ? origins_[0].name : "the tables"));
  }
  own_rows_.clear();
  for (const Claim& claim : claims) own_rows_.push_back(claim.row);
  return applier_.apply(candidate, own_rows_);
}

void TableJoin::skip_row(const JoinedRow& row, const char* reason, const std::string& why) {
  const Skip skip{.path = row.content.path.empty() ? row.origin->name : row.content.path,
                  .reason = reason,
                  .message = fmt::format("{}: {}", row.place(), why)};
  // Whoever chooses among the files expects rows to be left over.
  const Selection& selection = context_.options.selection;
  const bool is_chosen =
      !selection.include.empty() || !selection.exclude.empty() || !selection.files_from.empty();
  is_chosen&& skip.reason == "no_file" ? context_.skips.add_filtered(skip)
                                       : context_.skips.add_fault(skip);
}

}  // namespace shard
