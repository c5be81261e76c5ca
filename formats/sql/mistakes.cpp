// Each check looks at one token and its neighbours.
#include "formats/sql/mistakes.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "formats/common/bytes.h"
#include "formats/common/text.h"

namespace shard::sql {
namespace {

/// A token, and the tokens around it. Beyond the expression, those are empty.
class TokenWindow {
 public:
  TokenWindow(std::span<const SqlToken> tokens, std::size_t at) : tokens_(tokens), at_(at) {}

  const SqlToken& operator[](int distance) const {
    return tokens_[std::min(at_ + static_cast<std::size_t>(distance), tokens_.size() - 1)];
  }
  [[nodiscard]] bool separates_conditions(int distance) const {
    const SqlToken& token = (*this)[distance];
    return &token == &tokens_.back() || token.is_any({"(", ")", "and", "or", "not"});
  }

 private:
  std::span<const SqlToken> tokens_;
  std::size_t at_;
};

void refuse_bit_operator(const TokenWindow& near) {
  if (!near[0].is_any({"&", "|", "~"})) return;
  throw FormatError(
      fmt::format("in SQL, {} works on the bits of numbers. Join conditions with and, or and not",
                  near[0].value));
}

void refuse_long_integer(const TokenWindow& near) {
  const std::string& digits = near[0].value;
  if (near[0].kind != TokenKind::number || !std::ranges::all_of(digits, is_ascii_digit) ||
      parse_unsigned(digits).value_or(UINT64_MAX) <= INT64_MAX) {
    return;
  }
  throw FormatError(
      fmt::format("{0} has more than 63 bits, so it would equal its neighbours. Compare it as "
                  "text, as in trim(json->'id', '\"') = '{0}'",
                  clipped(digits, 40)));
}

/// SQLite takes any unknown type, such as `date`, for a kind of number.
void refuse_unknown_type(const TokenWindow& near) {
  if (!near[0].is_any({"as"}) || is_number_type(near[1]) ||
      near[1].is_any({"text", "varchar", "char", "blob"})) {
    return;
  }
  throw FormatError(
      fmt::format("SQLite has no type {}. Cast to integer, real or text, or use "
                  "date() or datetime()",
                  clipped(near[1].value, 40)));
}

void refuse_quoted_name(const TokenWindow& near) {
  const bool compares_literals =
      near[1].is_any({"=", "==", "!=", "<>", "<", "<=", ">", ">="}) &&
      (near[2].kind == TokenKind::number || near[2].kind == TokenKind::text);
  if (near[0].kind != TokenKind::text || !compares_literals || !near.separates_conditions(-1) ||
      !near.separates_conditions(3)) {
    return;
  }
  throw FormatError(
      fmt::format("'{0}' is text, and the same for all samples. Write a name without "
                  "quotes, or a JSON key as json->>'{0}'",
                  clipped(near[0].value, 40)));
}

void refuse_bare_alternative(const TokenWindow& near) {
  if (!near[0].is_any({"or"}) || near[1].kind != TokenKind::number ||
      !near.separates_conditions(2) || near[2].is_any({"not"})) {
    return;
  }
  throw FormatError(
      fmt::format("`or {}` is the same for all samples. List the values, as in "
                  "cls in (1, 2)",
                  clipped(near[1].value, 40)));
}

}  // namespace

void refuse_mistakes(const std::vector<SqlToken>& tokens) {
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    for (const auto check : {refuse_bit_operator, refuse_long_integer, refuse_unknown_type,
                             refuse_quoted_name, refuse_bare_alternative}) {
      check(TokenWindow(tokens, at));
    }
  }
}

}  // namespace shard::sql
