// JSON types: which types of value a document holds at each path, for comparing samples.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace shard::json {

/// Bit flags, which add up to the set of types seen at one path.
enum TypeFlag : std::uint8_t {
  null = 1,
  boolean = 2,
  integer = 4,  ///< Written without a point.
  whole = 8,    ///< Such as `2.0`.
  fraction = 16,
  string = 32,
  list = 64,
  object = 128,
};

/// By path: `` for the top, `.a` for its key `a`, `.a[]` for the elements of that list.
using Types = std::map<std::string, unsigned>;

inline constexpr std::size_t max_paths = 10'000;
inline constexpr std::size_t max_path_bytes = 1000;

/// Nothing if `text` is not JSON, or is nested past max_depth. Omits paths past the two limits.
std::optional<Types> types_in(std::string_view text);

/// Valid for Python's json module, which also accepts NaN and Infinity.
bool is_valid(std::string_view text);

/// Puts `replacement` in place of each NaN, Infinity and -Infinity outside strings.
std::string replace_non_finite(std::string_view text, std::string_view replacement);

}  // namespace shard::json
