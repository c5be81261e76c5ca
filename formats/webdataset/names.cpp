// Splits tar member names as webdataset does, and turns file stems into safe keys.
#include "formats/webdataset/names.h"

#include <fmt/format.h>

#include "formats/common/text.h"

namespace shard::wds {
namespace {

bool is_graphic(char c) { return c > ' ' && c < '\x7f'; }

bool is_safe_component(std::string_view name) {
  return !name.empty() && !name.starts_with('.') && !name.starts_with("__");
}

/// Keeps letters, digits, dashes and folders, and puts one underscore for each run of the rest.
std::string sanitized(std::string_view stem, std::size_t max_bytes) {
  std::string out;
  for (const char c : stem) {
    if (out.size() == max_bytes) break;
    const bool starts_component = out.empty() || out.back() == '/';
    if (is_ascii_alnum(c) || c == '-' || (c == '/' && !starts_component)) {
      out += c;
    } else if (!out.ends_with('_')) {
      out += '_';
    }
  }
  return out;
}

}  // namespace

[[gnu::flatten]] std::optional<MemberName> split_member_name(std::string_view path) {
  if (path.starts_with("__")) {
    const std::string_view top = path.substr(0, path.find('/'));
    if (top.size() >= 4 && top.ends_with("__")) return std::nullopt;
  }

  std::size_t name_start = path.size();
  std::size_t dot = std::string_view::npos;  // the first of the base name
  for (; name_start > 0 && path[name_start - 1] != '/'; --name_start) {
    if (path[name_start - 1] == '.') dot = name_start - 1;
  }
  if (dot == std::string_view::npos || dot == 0) return std::nullopt;
  if (dot == name_start) {
    // A dot file takes its folder for a key, unless the folder's own name has a dot.
    const std::string_view folder = base_name(path.substr(0, name_start - 1));
    if (folder.find('.') != std::string_view::npos) return std::nullopt;
  }
  return MemberName{path.substr(0, dot), ascii_lower(path.substr(dot + 1))};
}

bool is_safe_key(std::string_view key) {
  if (key.size() > max_key_bytes || !std::ranges::all_of(key, is_graphic)) return false;
  for (std::size_t slash = key.find('/'); slash != std::string_view::npos; slash = key.find('/')) {
    if (!is_safe_component(key.substr(0, slash))) return false;
    key.remove_prefix(slash + 1);
  }
  return is_safe_component(key) && key.find('.') == std::string_view::npos;
}

std::string make_key(std::string_view stem) {
  if (is_safe_key(stem)) return std::string(stem);
  const std::string suffix = fmt::format("-{:016x}", hash64(stem));
  return sanitized(stem, max_key_bytes - suffix.size()) + suffix;
}

}  // namespace shard::wds
