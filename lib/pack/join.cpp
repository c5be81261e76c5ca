#include "pack/join.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/words.h"
#include "formats/common/text.h"
#include "formats/table/encoding.h"
#include "source/names.h"

namespace shard {
namespace {

/// The last bit of a record's key. There it settles their order within the sort's eight-byte
/// prefix.
constexpr std::uint64_t row_bit = 1;

constexpr std::uint32_t no_ticket = UINT32_MAX;

/// A name as a table would spell it.
std::string as_in_table(std::string_view name) { return to_nfc(guess_utf8(name)); }

template <class T>
T& reuse_next(std::vector<T>& items, std::size_t& count) {
  if (count == items.size()) items.emplace_back();
  return items[count++];
}

std::string_view top_folder(std::string_view path) { return path.substr(0, path.find('/')); }

}  // namespace

void Join::begin_table(Origin origin) {
  const table::Perspective& perspective = origin.perspective;
  covered_folders_.insert(perspective.is_only_from_there ? perspective.folder : "");
  origins_.push_back(std::move(origin));
  has_rows_ = false;
}

void Join::add_row(const table::Row& row, const table::Contribution& contribution) {
  const auto origin = static_cast<std::uint32_t>(origins_.size() - 1);
  const std::string& path = contribution.path;
  if (!row.fault.empty() || path.empty()) {
    skip_row({origin, row.number, {path}}, "bad_row",
             row.fault.empty() ? "it names no file" : row.fault);
    return;
  }
  if (contribution.label) note_label(row, *contribution.label);
  std::string& common = origins_.back().perspective.common_folder;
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

void Join::note_label(const table::Row& row, const std::string& label) {
  std::string& first = as_integer(label) ? numeric_label_ : named_label_;
  if (label.empty() || !first.empty()) return;
  first = fmt::format("'{}' in {}", label,
                      place_of({static_cast<std::uint32_t>(origins_.size() - 1), row.number}));
}

/// One `NA` among numbers would turn them all into names, and renumber them as text sorts.
void Join::require_labels_of_one_kind() const {
  if (numeric_label_.empty() || named_label_.empty() || classes_.is_given()) return;
  throw Error(ErrorKind::data, {},
              fmt::format("the labels are partly numbers, as {}, and partly names, as {}; leave "
                          "missing labels empty, or list the classes with --classes",
                          numeric_label_, named_label_));
}

std::uint64_t Join::add_sample(const Candidate& candidate) {
  const std::uint64_t key = table::match_key(as_in_table(candidate.stem));
  std::string& record = sample_record_;
  record.clear();
  put_big_endian(record, key & ~row_bit);
  put(record, candidate.split);
  put(record, candidate.class_ticket.value_or(no_ticket));
  put<std::uint8_t>(record, candidate.is_dropped ? 1 : 0);
  put_text(record, candidate.stem);
  put_sample(record, candidate.sample);
  sorted_.add(record);
  return key;
}

void Join::drain(const CandidateSink& take) {
  require_labels_of_one_kind();
  left_off_folder_.resize(origins_.size());
  std::uint64_t key = 0;
  sorted_.drain([&](std::string_view record) {
    ByteReader reader(record);
    const auto next = get_big_endian<std::uint64_t>(reader);
    if (std::exchange(key, next | row_bit) != (next | row_bit)) settle_partition(take);
    if ((next & row_bit) == 0) {
      Candidate& candidate = reuse_next(samples_, sample_count_);
      candidate.split = reader.get<std::uint8_t>();
      const auto ticket = reader.get<std::uint32_t>();
      candidate.class_ticket = ticket == no_ticket ? std::nullopt : std::optional(ticket);
      candidate.is_dropped = reader.get<std::uint8_t>() != 0;
      candidate.stem = reader.get_text();
      parse_sample(reader.take(reader.size()), candidate.sample);
      return;
    }
    Row& row = reuse_next(rows_, row_count_);
    row.origin = get_big_endian<std::uint32_t>(reader);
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

void Join::settle_partition(const CandidateSink& take) {
  index_names();
  claims_.clear();
  for (Row& row : std::span(rows_).first(std::exchange(row_count_, 0))) claim(row);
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
               fmt::format("the only file like it is better named by {}", place_of(*rest[0].row)));
    }
    Candidate& candidate = samples_[number];
    if (!candidate.is_dropped && !complete(candidate, rest.first(best)))
      candidate.is_dropped = true;
    take(candidate);
    rest = rest.subspan(own);
  }
  sample_count_ = 0;
}

void Join::index_names() {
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

void Join::claim(Row& row) {
  using Way = table::Matcher::Way;
  const Origin& origin = origins_[row.origin];
  std::optional<table::Matcher::Match> match = matcher_.find(row.content.path, origin.perspective);
  // A table in `train/` does not speak of `val/`, whose files may well have the same names.
  if (const std::string_view split = top_folder(origin.perspective.folder);
      match && match->way == Way::by_ending && is_split_name(split) &&
      top_folder(samples_[match->sample].stem) != split) {
    match.reset();
  }
  if (!match) {
    skip_row(row, "no_file", "the sources have no such file");
  } else if (match->rival) {
    skip_row(row, "ambiguous_row",
             fmt::format("it could be {} or {}; put the folder in the table",
                         samples_[match->sample].sample.first_file().path,
                         samples_[*match->rival].sample.first_file().path));
  } else {
    claims_.push_back({*match, &row});
    if (match->way != Way::without_common_folder || left_off_folder_[row.origin]) return;
    left_off_folder_[row.origin] = true;
    context_.findings.add(
        Severity::warning, "other_folder", {.path = origin.name},
        fmt::format("its paths begin with {}, which was taken for the source; check that it is",
                    origin.perspective.common_folder));
  }
}

bool Join::is_covered(std::string_view stem) const {
  for (std::size_t end = 0;; ++end) {
    if (covered_folders_.contains(stem.substr(0, end))) return true;
    end = stem.find('/', end);
    if (end == std::string_view::npos) return false;
  }
}

bool Join::complete(Candidate& candidate, std::span<const Claim> claims) {
  if (claims.empty()) {
    return !is_covered(candidate.stem) ||
           skip_sample(candidate, "no_row",
                       fmt::format("no row of {} names it",
                                   origins_.size() == 1 ? origins_[0].name : "the tables"));
  }
  Row& row = *claims[0].row;
  if (!merge_repeats(candidate, claims) || (row.content.label && !label(candidate, row)))
    return false;
  for (auto& [field, content] : row.content.members) {
    const PlannedMember* rival = candidate.sample.find(field);
    if (rival == nullptr) {
      candidate.sample.add_generated(field, std::move(content));
      continue;
    }
    throw Error(ErrorKind::data,
                context_.locate(rival->is_generated() ? candidate.sample.first_file() : *rival),
                fmt::format("collides with {}: both would be the field {} of the sample {}; give "
                            "the table's columns "
                            "another, as in --column '*=meta.json', or --exclude such files",
                            place_of(row), field, candidate.stem));
  }
  return true;
}

/// Leaves what the sample is to get in the first row.
bool Join::merge_repeats(Candidate& candidate, std::span<const Claim> claims) {
  const RepeatedRows mode = context_.options.tables.repeated_rows;
  table::Contribution& first = claims[0].row->content;
  const auto differs = [&](const Claim& claim) {
    const table::Contribution& other = claim.row->content;
    if (mode != RepeatedRows::all)
      return other.label != first.label || other.members != first.members;
    const auto field_of = &std::pair<std::string, std::string>::first;
    return other.label != first.label ||
           !std::ranges::equal(other.members, first.members, {}, field_of, field_of);
  };
  const std::span repeats = claims.subspan(1);
  if (const auto rival = std::ranges::find_if(repeats, differs);
      rival != repeats.end() && mode != RepeatedRows::first) {
    return skip_sample(
        candidate, "repeated_row",
        fmt::format(
            "{} and {} both name it, and differ; remove one, or pass --repeated-rows first{}",
            place_of(*claims[0].row), place_of(*rival->row),
            mode == RepeatedRows::all ? "" : " or all"));
  }
  if (mode != RepeatedRows::all) {
    for (const Claim& repeat : repeats) {
      context_.findings.add(Severity::warning, "repeated_row", {.path = repeat.row->content.path},
                            fmt::format("{} names it again, and was left out in favour of {}",
                                        place_of(*repeat.row), place_of(*claims[0].row)));
    }
    return true;
  }
  for (std::size_t i = 0; i < first.members.size(); ++i) {
    auto& [field, content] = first.members[i];
    const bool is_json = extension_of(field) == "json";
    for (const Claim& repeat : repeats)
      content.append(1, is_json ? ',' : '\n').append(repeat.row->content.members[i].second);
    if (is_json) content = '[' + content + ']';
  }
  return true;
}

bool Join::label(Candidate& candidate, const Row& row) {
  const std::string& label = *row.content.label;
  if (label.empty())
    return skip_sample(candidate, "no_label",
                       fmt::format("its label in {} is empty", place_of(row)));
  if (candidate.class_ticket || candidate.sample.find(label_field) != nullptr) {
    throw Error(
        ErrorKind::data, context_.locate(candidate.sample.first_file()),
        fmt::format("it has a label from its folder or a file, and another in {}; use one of them",
                    place_of(row)));
  }
  const std::optional<std::string_view> number = as_integer(label);
  if (number && !classes_.is_given()) {
    candidate.sample.add_generated(label_field, std::string(*number));
    return true;
  }
  candidate.class_ticket = classes_.find(to_nfc(label));
  // Numbers are positions only where no label is a name.
  if (!candidate.class_ticket && number && named_label_.empty()) {
    candidate.class_ticket = classes_.at(parse_whole(*number).value_or(UINT64_MAX));
  }
  return candidate.class_ticket ||
         skip_sample(
             candidate, "unknown_class",
             fmt::format("--classes does not list '{}', its label in {}", label, place_of(row)));
}

std::string Join::place_of(const Row& row) const {
  const Origin& origin = origins_[row.origin];
  return fmt::format("{} {} of {}", origin.unit, row.number, origin.name);
}

void Join::skip_row(const Row& row, const char* reason, const std::string& why) {
  const Skip skip{.path = row.content.path.empty() ? origins_[row.origin].name : row.content.path,
                  .reason = reason,
                  .message = fmt::format("{}: {}", place_of(row), why)};
  // Whoever chooses among the files expects rows to be left over.
  const Selection& selection = context_.options.selection;
  const bool is_chosen =
      !selection.include.empty() || !selection.exclude.empty() || !selection.files_from.empty();
  is_chosen&& skip.reason == "no_file" ? context_.skips.add_filtered(skip)
                                       : context_.skips.add_fault(skip);
}

bool Join::skip_sample(const Candidate& candidate, const char* reason, const std::string& why) {
  context_.skips.add_fault(
      candidate.sample.skipped(candidate.sample.first_file(), {.reason = reason, .message = why}));
  return false;
}

}  // namespace shard
