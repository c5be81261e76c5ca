// TextEditor: replaces parts of a text, and keeps every other byte.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace shard::labels {

inline constexpr std::size_t max_edited_bytes = 64 << 20;

/// Each `part` is a view into the source. Parts may come in any order, but must not overlap.
class TextEditor {
 public:
  /// `source` must outlive the editor, and be no larger than max_edited_bytes.
  explicit TextEditor(std::string_view source) : source_(source) {}

  /// Throws UnsupportedAnnotation if the replacements exceed max_edited_bytes.
  void replace(std::string_view part, std::string_view text);
  void put_integer(std::string_view part, double value);
  /// With one to three decimals, so that the type of the value does not depend on its digits.
  void put_decimal(std::string_view part, double value);

  [[nodiscard]] std::string finish() &&;

 private:
  struct Replacement {
    std::uint32_t begin;
    std::uint32_t old_bytes;
    std::uint32_t new_begin;  ///< In `replacements_`.
    std::uint32_t new_bytes;
  };

  std::string_view source_;
  std::vector<Replacement> edits_;
  std::string replacements_;
};

}  // namespace shard::labels
