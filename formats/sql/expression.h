// type_expression(): rewrites an SQL expression so that SQLite's loose types cannot mislead a
// query.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace shard::sql {

// The functions that a typed expression calls. The first three turn text that spells a number into
// that number. For other text, the first two fail, and the third leaves it as it is.
inline constexpr const char* to_number_function = "shard_number";
inline constexpr const char* to_truth_function = "shard_truth";
inline constexpr const char* try_number_function = "shard_try_number";
/// Turns text that stands for a missing value, such as an empty cell, into NULL.
inline constexpr const char* to_null_function = "shard_null";
/// Returns its first argument. The second is a position in `json_lookups`.
inline constexpr const char* lookup_function = "shard_lookup";

struct TypedExpression {
  std::string text;
  std::vector<std::string> fields;        ///< The names in the calls `field('NAME')`.
  std::vector<std::string> json_lookups;  ///< As they were typed, such as `json->>'score'`.
  /// `class` or `split`, and a name with which it is compared.
  std::vector<std::pair<std::string, std::string>> compared_names;
};

/// In SQLite, any text is greater than any number, and counts as 0 and as false. A CSV file leaves
/// its numbers in `json` as text, so `json->>'score' > 0.3` would be true for "0.1". This converts
/// text to the type that its place asks for, and makes `/` a real division. `expression` should be
/// valid. Throws FormatError for what is valid, but cannot be what the user means.
TypedExpression type_expression(std::string_view expression);

}  // namespace shard::sql
