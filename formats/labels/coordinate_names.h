// NameHint: what the name of a key, column or field says about the numbers that it holds.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace shard::labels {

enum class NameHint : std::uint8_t {
  unrelated,   ///< Such as `image_id`, `score` or `exif`.
  unknown,     ///< A single number passes, and a list of them may be coordinates.
  anonymous,   ///< Such as `column2`, `3` or `a`: a number counts as a part of a list.
  suggestive,  ///< Such as `left` or `focal`: even a single number may be a coordinate.
  shape,       ///< Such as `bbox` or `landmarks`: a list of numbers is coordinates.
  coordinate,  ///< Such as `xmin`, or `x` beside `y`.
};

/// `bbox` for `bbox.json`.
inline std::string_view name_in_field(std::string_view field) {
  return field.substr(0, field.rfind('.'));
}

/// Sorts the names, in lower case.
std::vector<std::string> as_siblings(std::vector<std::string> names);

/// `siblings` are the names in the same object, row or sample, from as_siblings().
NameHint hint_of(std::string_view name, std::span<const std::string> siblings = {});

}  // namespace shard::labels
