// Questions about one JSON document: whether it is valid, its values' types, and named values.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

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

/// Nothing if `text` is not JSON, or is nested past max_depth. Omits paths past the limits above.
std::optional<Types> types_in(std::string_view text);

/// Valid for Python's json module, which also accepts NaN and Infinity.
bool is_valid(std::string_view text);

/// Puts `replacement` in place of each NaN, Infinity and -Infinity outside strings.
std::string replace_non_finite(std::string_view text, std::string_view replacement);

/// Returns the values of each of `names`, as text. A name is a key or a dotted path, and is looked
/// for at the top and then one level down. A list gives one value for each element, empty if the
/// element lacks the key. Label Studio's cancelled annotations, drafts and predictions are ignored.
std::vector<std::vector<std::string>> look_up(std::string_view text,
                                              std::span<const std::string> names);

}  // namespace shard::json
