// tokenize(): splits an SQL expression into words, numbers, texts and symbols, as SQLite does.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "formats/common/text.h"

namespace shard::sql {

enum class TokenKind : std::uint8_t { word, number, text, symbol };

struct SqlToken {
  TokenKind kind = TokenKind::symbol;
  std::string value;  ///< Without quotes. A word is in lower case.
  std::size_t begin = 0;
  std::size_t end = 0;

  [[nodiscard]] bool is_any(std::initializer_list<std::string_view> words) const {
    return kind != TokenKind::text && is_one_of(value, words);
  }
};

/// Leaves out comments, and ends with an empty symbol. Takes any text.
std::vector<SqlToken> tokenize(std::string_view text);

/// Whether a cast to this type gives a number.
inline bool is_number_type(const SqlToken& token) {
  return token.is_any({"int", "integer", "bigint", "smallint", "real", "float", "double", "numeric",
                       "decimal", "bool", "boolean"});
}

}  // namespace shard::sql
