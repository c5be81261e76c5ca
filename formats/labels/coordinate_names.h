// NameHint: what the name of a key, column or field says about the numbers that it holds.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace shard::labels {

enum class NameHint : std::uint8_t {
  unrelated,   ///< Such as `image_id`, `score` or `exif`.
  unknown,     ///< A single number passes, and a list of them may be coordinates.
  suggestive,  ///< Such as `left` or `focal`: even a single number may be a coordinate.
  shape,       ///< Such as `bbox` or `landmarks`: a list of numbers is coordinates.
  coordinate,  ///< Such as `xmin`, or `x` beside `y`.
};

/// `siblings` are the sorted, lower-case names in the same object, row or sample.
NameHint hint_of(std::string_view name, std::span<const std::string> siblings = {});

}  // namespace shard::labels
