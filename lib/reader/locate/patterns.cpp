// Implements webdataset's brace expansion, and globs through glob(3).
#include "reader/locate/patterns.h"

#include <fmt/format.h>
#include <fnmatch.h>
#include <glob.h>

#include <algorithm>
#include <cstdint>

#include "base/message.h"
#include "base/wording.h"
#include "dataset/dataset_files.h"
#include "formats/common/text.h"

namespace shard {
namespace {

using NameList = std::vector<std::string>;

constexpr std::ptrdiff_t max_braces = 32;

void require_within_limit(std::uint64_t names) {
  require_usage(names <= max_shards, "the pattern expands to more than {}. Check its ranges",
                counted(max_shards, "shard"));
}

/// `008..010`, inclusive, keeping the leading zeros. Returns nothing for other text.
NameList expand_range(std::string_view text) {
  const std::size_t dots = text.find("..");
  if (dots == std::string_view::npos) return {};
  const std::string_view from = text.substr(0, dots);
  const std::string_view to = text.substr(dots + 2);
  const auto first = parse_unsigned(from);
  const auto last = parse_unsigned(to);
  if (!first || !last || std::max(*first, *last) > UINT32_MAX) return {};
  const auto [low, high] = std::minmax(*first, *last);
  require_within_limit(high - low + 1);
  const auto is_padded = [](std::string_view end) { return end.size() > 1 && end[0] == '0'; };
  const std::size_t width = is_padded(from) || is_padded(to) ? std::max(from.size(), to.size()) : 1;
  NameList names;
  for (std::uint64_t n = low; n <= high; ++n) names.push_back(fmt::format("{:0{}}", n, width));
  return names;
}

/// Splits the group that opens at `open` at its top-level commas. Empty if it never closes.
std::vector<std::string_view> split_group(std::string_view text, std::size_t open) {
  std::vector<std::string_view> parts;
  std::size_t depth = 0;
  for (std::size_t at = open, start = open + 1; at < text.size(); ++at) {
    if (text[at] == '{') ++depth;
    if (depth == 1 && (text[at] == ',' || text[at] == '}')) {
      parts.push_back(text.substr(start, at - start));
      start = at + 1;
    }
    if (text[at] == '}' && --depth == 0) return parts;
  }
  return {};
}

NameList expand(std::string_view text) {
  for (std::size_t open = text.find('{'); open != std::string_view::npos;
       open = text.find('{', open + 1)) {
    const std::vector<std::string_view> parts = split_group(text, open);
    NameList middles = parts.size() == 1 ? expand_range(parts[0]) : NameList();
    for (std::size_t i = 0; parts.size() > 1 && i < parts.size(); ++i) {
      std::ranges::move(expand(parts[i]), std::back_inserter(middles));
      require_within_limit(middles.size());
    }
    if (middles.empty()) continue;

    const auto close = static_cast<std::size_t>(parts.back().end() - text.begin());
    const NameList ends = expand(text.substr(close + 1));
    require_within_limit(middles.size() * ends.size());
    NameList names;
    for (const std::string& middle : middles) {
      for (const std::string& end : ends)
        names.push_back(fmt::format("{}{}{}", text.substr(0, open), middle, end));
    }
    return names;
  }
  return {std::string(text)};
}

void refuse_pipe_command(const std::string& input) {
  if (!input.starts_with("pipe:")) return;
  throw_usage_error("",
                    "`pipe:` commands are not supported. Pass the shards' s3:// or https:// URLs "
                    "themselves, or pipe the command's output into the input `-`");
}

/// Lists one folder for each part of the pattern that has wildcards.
void match_objects(const Url& folder, const Path& pattern, NameList& matches) {
  if (pattern.empty()) {
    if (file_type(folder.path()) != FileType::missing) matches.push_back(folder.path());
    return;
  }
  const std::string first = *pattern.begin();
  const Path rest = pattern.native().substr(std::min(first.size() + 1, pattern.native().size()));
  if (first.find_first_of("*?[") == std::string::npos) {
    match_objects(folder.child(first), rest, matches);
    return;
  }
  for (const std::string& name : list_folder(folder.path())) {
    if (fnmatch(first.c_str(), name.c_str(), FNM_PERIOD) == 0)
      match_objects(folder.child(name), rest, matches);
    require_within_limit(matches.size());
  }
}

}  // namespace

NameList expand_braces(std::string_view pattern) {
  NameList names;
  for (std::size_t start = 0; start <= pattern.size();) {
    const std::string_view part = pattern.substr(start, pattern.find("::", start) - start);
    require_usage(std::ranges::count(part, '{') <= max_braces,
                  "a pattern may have at most {} pairs of braces", max_braces);
    std::ranges::move(expand(part), std::back_inserter(names));
    require_within_limit(names.size());
    start += part.size() + 2;
  }
  return names;
}

NameList expand_glob(const std::string& pattern) {
  NameList paths;
  if (const std::optional<Url> url = Url::parse(pattern)) {
    if (url->key.find_first_of("*?[") == std::string::npos) return {pattern};
    match_objects({url->scheme, url->root}, url->key, paths);
    return paths;
  }
  glob_t matches{};
  if (glob(pattern.c_str(), GLOB_NOSORT, nullptr, &matches) == 0) {
    paths.assign(matches.gl_pathv, matches.gl_pathv + matches.gl_pathc);
  }
  globfree(&matches);
  std::ranges::sort(paths);
  return paths;
}

std::vector<InputPath> expand_inputs(const std::vector<std::string>& inputs) {
  std::vector<InputPath> paths;
  for (const std::string& typed : inputs) {
    refuse_pipe_command(typed);
    const std::string input = without_secrets(typed);
    const bool is_pattern =
        input.find_first_of("{*?[") != std::string::npos || input.find("::") != std::string::npos;
    std::error_code unusable;  // a long pattern is not a valid path
    if (!is_pattern || (!is_url(input) && std::filesystem::exists(input, unusable))) {
      paths.push_back({accept_path(input)});
      continue;
    }
    for (const std::string& expanded : expand_braces(input)) {
      refuse_pipe_command(expanded);
      const std::string name = accept_path(expanded);
      const NameList matches = expand_glob(name);
      if (matches.empty()) paths.push_back({name});
      for (const std::string& match : matches) paths.push_back({match, match == name});
    }
  }
  return paths;
}

}  // namespace shard
