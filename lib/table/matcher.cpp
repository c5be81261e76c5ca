#include "table/matcher.h"

#include <algorithm>
#include <span>

#include "formats/common/text.h"
#include "formats/table/csv.h"
#include "formats/webdataset/names.h"
#include "source/names.h"

namespace shard::table {
namespace {

/// Past this many names, one of the right case is not looked for.
constexpr std::ptrdiff_t max_names_weighed = 64;

/// From the end and without case, so that names with one ending lie together.
bool ends_before(std::string_view a, std::string_view b) {
  return std::lexicographical_compare(
      a.rbegin(), a.rend(), b.rbegin(), b.rend(),
      [](char x, char y) { return ascii_lower(x) < ascii_lower(y); });
}

std::string_view last_of(std::string_view text, std::size_t count) {
  return text.substr(text.size() - std::min(count, text.size()));
}

}  // namespace

std::string tidy_cell(std::string_view cell) {
  std::string path = to_nfc(csv::trimmed(cell));
  std::ranges::replace(path, '\\', '/');
  for (const std::string_view needless : {"/./", "//"}) {
    for (std::size_t at = path.find(needless); at != std::string::npos;
         at = path.find(needless, at)) {
      path.erase(at, needless.size() - 1);
    }
  }
  return path.erase(0, path.starts_with("./") ? 2 : 0);
}

std::uint64_t match_key(std::string_view path) {
  std::string_view name = base_name(path);
  // A number stays, or `cat.0.jpg` and all that follow it would share one key.
  for (std::size_t dot = name.rfind('.'); dot != std::string_view::npos && dot > 0;
       dot = name.rfind('.')) {
    const std::string_view ending = name.substr(dot + 1);
    if (ending.size() > wds::max_field_bytes || std::ranges::all_of(ending, is_ascii_digit)) break;
    name = name.substr(0, dot);
  }
  return hash64(ascii_lower(name));
}

void Matcher::sort() { std::ranges::sort(names_, ends_before, &Name::text); }

std::optional<Matcher::Match> Matcher::look_up(std::string_view text, Way way) const {
  const std::size_t compared = way == Way::by_ending ? text.size() : std::string_view::npos;
  const auto found = std::ranges::equal_range(
      names_, text, ends_before, [&](const Name& name) { return last_of(name.text, compared); });
  std::optional<Match> match;
  for (const Name& name :
       std::span(found.begin(), found.begin() + std::min(std::ssize(found), max_names_weighed))) {
    const bool case_differs = !name.text.ends_with(text);
    if (!match || (match->case_differs && !case_differs)) {
      match = {name.sample, way, case_differs};
    } else if (match->sample != name.sample &&
               (match->case_differs == case_differs || std::ssize(found) > max_names_weighed)) {
      match->rival = name.sample;
    }
  }
  return match;
}

std::optional<Matcher::Match> Matcher::find(std::string_view cell,
                                            const Perspective& perspective) const {
  if (cell.empty()) return std::nullopt;
  if (!perspective.folder.empty() || perspective.is_only_from_there) {
    const auto match = look_up(perspective.folder + std::string(cell), Way::from_table);
    if (match || perspective.is_only_from_there) return match;
  }
  if (const auto match = look_up(cell, Way::from_source)) return match;

  // Folders may be left off only where that cannot turn `val/1.jpg` into the `1.jpg` of `train`.
  std::optional<Match> without_common;
  bool left_off_a_split = false;
  for (std::size_t slash = cell.find('/'); slash != std::string_view::npos;
       slash = cell.find('/', slash + 1)) {
    const std::string folder = ascii_lower(base_name(cell.substr(0, slash)));
    const std::string_view rest = cell.substr(slash + 1);
    left_off_a_split = left_off_a_split || is_split_name(folder);
    if (perspective.source_names.contains(folder)) {
      if (const auto match = look_up(rest, Way::through_source)) return match;
    } else if (!without_common && slash < perspective.common_folder.size() &&
               !(left_off_a_split &&
                 std::ranges::any_of(perspective.source_names, is_split_name))) {
      without_common = look_up(rest, Way::without_common_folder);
    }
  }
  return without_common ? without_common : look_up("/" + std::string(cell), Way::by_ending);
}

}  // namespace shard::table
