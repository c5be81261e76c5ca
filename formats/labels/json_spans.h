// JsonSpan: where a value is in a JSON text, so that it can be replaced and the rest kept.
// nlohmann's parser gives no positions, and its tree would change the spelling of numbers.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace shard::labels {

inline constexpr std::size_t max_json_spans = 2'000'000;

/// Its views point into the text. Iterating gives a list's elements, or an object's members. Those
/// follow it in memory, so use it only by reference.
struct JsonSpan {
  struct ChildIterator {
    const JsonSpan* at;

    const JsonSpan& operator*() const { return *at; }
    void operator++() { at += 1 + at->descendants; }
    bool operator==(const ChildIterator&) const = default;
  };

  std::string_view key;   ///< As it is spelled, without the quotes. Empty outside an object.
  std::string_view text;  ///< Empty for a missing member.
  std::uint32_t children = 0;
  std::uint32_t descendants = 0;

  [[nodiscard]] bool is_object() const { return text.starts_with('{'); }
  [[nodiscard]] bool is_list() const { return text.starts_with('['); }
  [[nodiscard]] bool is_string() const { return text.starts_with('"'); }
  /// A string as it is spelled between its quotes, or any other value whole.
  [[nodiscard]] std::string_view unquoted() const {
    return is_string() ? text.substr(1, text.size() - 2) : text;
  }
  /// Missing, null, or an empty list, object or string.
  [[nodiscard]] bool is_empty() const;
  /// Whether this is a list without lists or objects that have content.
  [[nodiscard]] bool is_flat_list() const { return is_list() && children == descendants; }

  [[nodiscard]] ChildIterator begin() const { return {this + 1}; }
  [[nodiscard]] ChildIterator end() const { return {this + 1 + descendants}; }
  /// An element of a flat list.
  [[nodiscard]] const JsonSpan& element(std::size_t number) const { return this[1 + number]; }
  /// The last member of that name, as for Python, or else a missing one.
  [[nodiscard]] const JsonSpan& member(std::string_view name) const;
};

/// The first is the whole document.
using JsonSpans = std::vector<JsonSpan>;

/// Returns nothing if the structure is not JSON's. The spelling of strings and numbers is not
/// checked. Throws UnsupportedAnnotation beyond max_json_spans values or 64 levels.
std::optional<JsonSpans> parse_json_spans(std::string_view text);

}  // namespace shard::labels
