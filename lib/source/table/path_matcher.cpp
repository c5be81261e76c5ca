// Implements PathMatcher by binary search in names that are sorted from their ends.
#include "source/table/path_matcher.h"

#include <algorithm>
#include <span>

#include "formats/common/text.h"
#include "formats/table/csv.h"
#include "formats/webdataset/names.h"

namespace shard::table {
namespace {

/// Only this many names are searched for one whose case matches.
constexpr std::ptrdiff_t max_names_compared = 64;

/// Compares from the end, ignoring case, so that names with the same ending are adjacent.
bool ends_before(std::string_view a, std::string_view b) {
  return std::lexicographical_compare(
      a.rbegin(), a.rend(), b.rbegin(), b.rend(),
      [](char x, char y) { return ascii_lower(x) < ascii_lower(y); });
}

bool splits_differ(SplitKind a, SplitKind b) {
  return a != b && a != SplitKind::none && b != SplitKind::none;
}

/// Looks at the first two folders, as in `train/cat/`, `train_images/` and `images/train/`.
SplitKind split_of_folders(std::string_view path) {
  const std::size_t first = path.find('/');
  if (first == std::string_view::npos) return SplitKind::none;
  const std::string_view top = path.substr(0, first);
  const SplitKind kind = split_kind(top.substr(0, ascii_lower(top).find("_im")));
  const std::size_t second = path.find('/', first + 1);
  return kind != SplitKind::none || second == std::string_view::npos
             ? kind
             : split_kind(path.substr(first + 1, second - first - 1));
}

bool leads_to_source(std::string_view folders, const PathContext& path_context) {
  const std::string ending = (folders.starts_with('/') ? "" : "/") + ascii_lower(folders);
  return std::ranges::any_of(path_context.source_paths,
                             [&](const std::string& path) { return path.ends_with(ending); });
}

std::string_view last_of(std::string_view text, std::size_t count) {
  return text.substr(text.size() - std::min(count, text.size()));
}

}  // namespace

std::string normalize_cell(std::string_view cell) {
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
  // A numeric extension stays, or `cat.0.jpg`, `cat.1.jpg` and so on would share one key.
  for (std::size_t dot = name.rfind('.'); dot != std::string_view::npos && dot > 0;
       dot = name.rfind('.')) {
    const std::string_view ending = name.substr(dot + 1);
    if (ending.size() > wds::max_field_bytes || std::ranges::all_of(ending, is_ascii_digit)) break;
    name = name.substr(0, dot);
  }
  return hash64(ascii_lower(name));
}

void PathMatcher::sort() { std::ranges::sort(names_, ends_before, &SampleName::text); }

std::optional<PathMatcher::Match> PathMatcher::look_up(std::string_view text, MatchRule rule,
                                                       SplitKind split) const {
  const std::size_t compared = rule == MatchRule::by_ending ? text.size() : std::string_view::npos;
  const auto found = std::ranges::equal_range(
      names_, text, ends_before,
      [&](const SampleName& name) { return last_of(name.text, compared); });
  std::optional<Match> match;
  for (const SampleName& name :
       std::span(found.begin(), found.begin() + std::min(std::ssize(found), max_names_compared))) {
    if (split != SplitKind::none && splits_differ(split, split_of_folders(name.text))) continue;
    const bool case_differs = !name.text.ends_with(text);
    if (!match || (match->case_differs && !case_differs)) {
      const std::string_view stem = text.substr(0, text.rfind('.'));
      match = {name.sample,
               rule,
               case_differs,
               {},
               rule != MatchRule::by_ending && name.text.starts_with(stem)};
    } else if (match->sample != name.sample &&
               (match->case_differs == case_differs || std::ssize(found) > max_names_compared)) {
      match->rival = name.sample;
    }
  }
  return match;
}

std::optional<PathMatcher::Match> PathMatcher::find(std::string_view cell,
                                                    const PathContext& path_context) const {
  if (const auto match = find_path(cell, path_context)) return match;
  // Flickr8k numbers the rows of one file, as in `1.jpg#0`.
  const std::size_t mark = cell.rfind('#');
  return mark != std::string_view::npos && parse_unsigned(cell.substr(mark + 1)) &&
                 csv::looks_like_path(cell.substr(0, mark))
             ? find_path(cell.substr(0, mark), path_context)
             : std::nullopt;
}

std::optional<PathMatcher::Match> PathMatcher::find_path(std::string_view cell,
                                                         const PathContext& path_context) const {
  if (cell.empty()) return std::nullopt;
  // A leading slash may stand for the table's folder or the source, as in Places365's lists.
  const std::string_view relative = cell.substr(cell.starts_with('/') ? 1 : 0);
  if (!path_context.folder.empty() || path_context.is_relative_to_table) {
    const auto match = look_up(path_context.folder + std::string(relative), MatchRule::from_table);
    if (match || path_context.is_relative_to_table) return match;
  }
  if (const auto match = look_up(cell, MatchRule::from_source)) return match;

  // Folders may be left off only where that cannot turn `val/1.jpg` into the `1.jpg` of `train`.
  std::optional<Match> without_common;
  const std::size_t common = path_context.common_folder.size();
  for (std::size_t slash = cell.find('/', 1); slash != std::string_view::npos;
       slash = cell.find('/', slash + 1)) {
    const std::string_view folders = cell.substr(0, slash);
    const std::string_view rest = cell.substr(slash + 1);
    if (leads_to_source(folders, path_context) ||
        (slash > common && leads_to_source(folders.substr(common), path_context))) {
      if (const auto match = look_up(rest, MatchRule::through_source)) return match;
    } else if (!without_common && slash < common &&
               !splits_differ(split_mentioned_in(folders), path_context.source_split)) {
      without_common = look_up(rest, MatchRule::without_common_folder);
    }
  }
  if (relative.size() < cell.size()) {
    if (const auto match = look_up(relative, MatchRule::from_source)) return match;
  }
  // Likewise `train.csv` never matches files in `test/`, which may well have the same names.
  return without_common
             ? without_common
             : look_up("/" + std::string(relative), MatchRule::by_ending, path_context.split);
}

}  // namespace shard::table
