// NonFiniteReplacer: rewrites the NaN and Infinity of Python's json module, which JSON lacks.
#pragma once

#include <array>
#include <string>
#include <string_view>

namespace shard::json {

class NonFiniteReplacer {
 public:
  using Words = std::array<std::string_view, 3>;
  static constexpr Words words{"NaN", "Infinity", "-Infinity"};

  /// What to put in place of each of `words`, outside strings. The views must outlive this.
  explicit NonFiniteReplacer(const Words& replacements) : replacements_(replacements) {}

  /// Appends the next piece of a text to `out`, and returns how many of its bytes that took. Unless
  /// the piece `is_last`, the last few are left for the next call.
  std::size_t append(std::string& out, std::string_view piece, bool is_last);

 private:
  Words replacements_;
  bool in_string_ = false;
};

}  // namespace shard::json
