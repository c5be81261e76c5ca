// Matches paths against the globs of --include and --exclude, with fnmatch().
#include "source/files/filter.h"

#include <fnmatch.h>

#include <algorithm>

#include "formats/common/text.h"

namespace shard {

Filter::Pattern::Pattern(const std::string& as_typed) : typed(as_typed) {
  std::string glob = to_nfc(as_typed);
  while (glob.ends_with('/')) glob.pop_back();
  is_for_names = glob.find('/') == std::string::npos;
  glob.erase(0, glob.starts_with("./") ? 2 : glob.starts_with('/') ? 1 : 0);
  globs.push_back(glob);
  // `**/` also stands for no folder at all.
  for (std::size_t at = glob.find("**/"); at != std::string::npos; at = glob.find("**/")) {
    globs.push_back(glob.erase(at, 3));
  }
}

bool Filter::Pattern::matches(std::string path) const {
  if (is_for_names) std::ranges::replace(path, '/', '\0');
  for (std::size_t at = 0; at < path.size(); at += std::char_traits<char>::length(&path[at]) + 1) {
    for (const std::string& glob : globs) {
      if (fnmatch(glob.c_str(), &path[at], FNM_CASEFOLD | FNM_LEADING_DIR) == 0) return true;
    }
  }
  return false;
}

Filter::Filter(const std::vector<std::string>& include, const std::vector<std::string>& exclude)
    : include_(include.begin(), include.end()), exclude_(exclude.begin(), exclude.end()) {}

bool Filter::any_matches(const std::deque<Pattern>& patterns, std::string_view path) {
  if (patterns.empty()) return false;
  const std::string name = to_nfc(path);
  bool matched = false;
  for (const Pattern& pattern : patterns) {
    if ((matched && pattern.used) || !pattern.matches(name)) continue;
    matched = true;
    if (!pattern.used) pattern.used = true;
  }
  return matched;
}

std::vector<std::string> Filter::unused() const {
  std::vector<std::string> typed;
  for (const std::deque<Pattern>* patterns : {&include_, &exclude_}) {
    for (const Pattern& pattern : *patterns) {
      if (!pattern.used) typed.push_back(pattern.typed);
    }
  }
  return typed;
}

}  // namespace shard
