// NumberStyle: what a cell's format says that its number means, and the text for that number.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace shard::xlsx {

struct NumberStyle {
  bool has_date = false;
  bool has_time = false;
  bool is_duration = false;     ///< Hours count beyond 24.
  std::uint8_t min_digits = 0;  ///< 4 for the format `0000`, with which ids keep their zeros.
};

NumberStyle built_in_style(std::uint64_t format_id);
NumberStyle style_of_code(std::string_view format_code);

/// Dates and times follow ISO 8601. Other numbers have the 15 digits that Excel shows at most.
/// Throws FormatError if `stored` is not a number.
std::string number_text(std::string_view stored, NumberStyle style, bool counts_from_1904);

}  // namespace shard::xlsx
