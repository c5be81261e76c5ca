// Small documents, held whole. For the sources of formats/ alone, since it shows the library.
#pragma once

#include <nlohmann/json.hpp>

namespace shard::json {

/// Objects are sorted maps, not ordered_json, whose look-ups make many shards quadratic.
using Tree = nlohmann::json;

/// Gives a discarded value for text that is not JSON, or is nested too deeply.
inline Tree parse_tree(std::string_view text) {
  constexpr int max_nesting = 64;
  int depth = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '\\') ++i;
    if (c == '"') in_string = !in_string;
    if (in_string) continue;
    if (c == ']' || c == '}') --depth;
    if ((c == '[' || c == '{') && ++depth > max_nesting) return Tree::value_t::discarded;
  }
  return Tree::parse(text, nullptr, false);
}

/// Null if `object` is none, or lacks the key.
inline const Tree& member(const Tree& object, std::string_view key) {
  static const Tree none;
  const auto found = object.find(key);
  return found == object.end() ? none : *found;
}

/// A string's content, nothing for null, and any other value as JSON.
inline std::string text_of(const Tree& value) {
  if (value.is_null()) return {};
  return value.is_string() ? value.get<std::string>() : value.dump();
}

}  // namespace shard::json
