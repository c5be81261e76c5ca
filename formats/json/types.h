#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace shard::json {

/// Bits, so that they add up to the set of types seen in one place.
enum Type : std::uint8_t {
  null = 1,
  boolean = 2,
  integer = 4,  ///< Written without a point.
  whole = 8,    ///< Such as `2.0`.
  fraction = 16,
  string = 32,
  list = 64,
  object = 128,
};

/// By place: `` for the top, `.a` for its key, `.a[]` for that list's elements.
using Types = std::map<std::string, unsigned>;

inline constexpr std::size_t max_places = 10'000;
inline constexpr std::size_t max_place_bytes = 1000;

/// Nothing if `text` is not JSON, or is nested past max_depth. Places past those limits are left
/// out.
std::optional<Types> types_in(std::string_view text);

/// As Python has it, which also takes NaN and Infinity.
bool is_valid(std::string_view text);

/// With `stand_in` for each of those words.
std::string without_python_words(std::string_view text, std::string_view stand_in);

}  // namespace shard::json
