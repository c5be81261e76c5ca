// Reads an SQL expression just far enough to see its comparisons and the fields that it names.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace shard::sql {

/// The functions that with_typed_comparisons() calls. All turn text that spells a number into that
/// number. The first two fail for any other text, and the last leaves it as it is.
inline constexpr const char* to_number_function = "shard_number";
inline constexpr const char* to_truth_function = "shard_truth";
inline constexpr const char* try_number_function = "shard_try_number";

/// In SQLite, any text is greater than any number. A CSV file leaves its numbers in `json` as text,
/// so `json->>'score' > 0.3` would be true for "0.1". This converts whatever comes from `json`,
/// `txt` or field() to the type that it is compared with. It also guards each value that stands for
/// true or false, since any text would count as false. `expression` should be valid.
std::string with_typed_comparisons(std::string_view expression);

/// The names in the calls `field('NAME')`. Throws FormatError for any other argument.
std::vector<std::string> named_fields(std::string_view expression);

}  // namespace shard::sql
