// Splits an SQL expression into tokens and operands, and wraps operands in conversions.
#include "formats/sql/expression.h"

#include <algorithm>
#include <optional>
#include <tuple>
#include <utility>

#include "formats/common/bytes.h"
#include "formats/common/text.h"

namespace shard::sql {
namespace {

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

bool is_word_byte(char c) { return is_ascii_alnum(c) || c == '_' || c == '$' || !is_ascii(c); }

/// Within quotes, a quote is doubled.
void read_quoted(std::string_view text, SqlToken& token) {
  const char closing = text[token.begin] == '[' ? ']' : text[token.begin];
  token.kind = closing == '\'' ? TokenKind::text : TokenKind::word;
  for (token.end = token.begin + 1; token.end < text.size();) {
    const char c = text[token.end++];
    if (c == closing && !text.substr(token.end).starts_with(closing)) return;
    token.end += c == closing ? 1 : 0;
    token.value += c;
  }
}

std::size_t unquoted_bytes(std::string_view rest, TokenKind kind) {
  if (kind == TokenKind::symbol) {
    for (const std::string_view symbol : {"->>", "->", "<=", ">=", "<>", "!=", "==", "<<", ">>"}) {
      if (rest.starts_with(symbol)) return symbol.size();
    }
    return 1;
  }
  const auto continues_number = [&](std::size_t at) {
    return rest[at] == '.' ||
           ((rest[at] == '-' || rest[at] == '+') && ascii_lower(rest[at - 1]) == 'e');
  };
  std::size_t size = 1;
  while (size < rest.size() &&
         (is_word_byte(rest[size]) || (kind == TokenKind::number && continues_number(size)))) {
    ++size;
  }
  return size;
}

SqlToken read_token(std::string_view text, std::size_t at) {
  const std::string_view rest = text.substr(at);
  SqlToken token{.begin = at};
  if (std::string_view("'\"`[").find(rest[0]) != std::string_view::npos) {
    read_quoted(text, token);
  } else {
    const bool is_number = is_ascii_digit(rest[rest.size() > 1 && rest[0] == '.' ? 1 : 0]);
    token.kind = is_word_byte(rest[0]) ? TokenKind::word : TokenKind::symbol;
    if (is_number) token.kind = TokenKind::number;
    token.value = rest.substr(0, unquoted_bytes(rest, token.kind));
    token.end = at + token.value.size();
  }
  if (token.kind == TokenKind::word) token.value = ascii_lower(token.value);
  return token;
}

/// Ends with an empty symbol.
std::vector<SqlToken> tokenize(std::string_view text) {
  std::vector<SqlToken> tokens;
  for (std::size_t at = 0; (at = text.find_first_not_of(" \t\r\n\f", at)) < text.size();) {
    if (text.substr(at).starts_with("--")) {
      at = text.find('\n', at);
    } else if (text.substr(at).starts_with("/*")) {
      at = std::min(text.find("*/", at + 2), text.size()) + 2;
    } else {
      at = tokens.emplace_back(read_token(text, at)).end;
    }
  }
  tokens.push_back({.begin = text.size(), .end = text.size()});
  return tokens;
}

/// What ends an operand.
enum class Boundary : std::uint8_t { none, comparison, logical, edge, other };

Boundary boundary_at(const std::vector<SqlToken>& tokens, std::size_t at) {
  const SqlToken& token = tokens[at];
  if (token.is_any({"not"})) {
    const SqlToken& next = tokens[at + 1];
    if (next.is_any({"in", "between"}) || (at > 0 && tokens[at - 1].is_any({"is"})))
      return Boundary::comparison;
    return next.is_any({"like", "glob", "null"}) ? Boundary::other : Boundary::logical;
  }
  if (token.is_any({"<", "<=", ">", ">=", "=", "==", "!=", "<>", "is", "in", "between"}))
    return Boundary::comparison;
  if (token.is_any({"and", "or"})) return Boundary::logical;
  if (at + 1 == tokens.size() || token.is_any({",", ")", "when", "then"})) return Boundary::edge;
  const bool is_other =
      token.is_any({"as", "case", "else", "end", "like", "glob", "escape", "distinct", "from"});
  return is_other ? Boundary::other : Boundary::none;
}

/// A run of tokens between two boundaries, with all that is nested in it.
struct Operand {
  static constexpr unsigned content = 1, number = 2, text = 4, other = 8;

  std::size_t begin = 0;
  std::size_t end = 0;  ///< 0 while it has no token.
  unsigned holds = 0;
  bool has_condition = false;

  [[nodiscard]] bool has_content() const { return (holds & content) != 0; }
};

unsigned what_it_holds(const SqlToken& token, const SqlToken& next) {
  if (token.kind == TokenKind::symbol) return 0;
  if (token.kind == TokenKind::text) return Operand::text;
  if (token.is_any({"field"})) return Operand::content;
  if (next.is_any({"("})) return 0;  // a function
  if (token.is_any({"json", "txt"})) return Operand::content;
  const bool is_number =
      token.kind == TokenKind::number ||
      token.is_any({"true", "false", "cls", "bytes", "width", "height", "duration"});
  return is_number ? Operand::number : Operand::other;
}

class ComparisonTyper {
 public:
  explicit ComparisonTyper(std::string_view expression) : expression_(expression) {
    const std::vector<SqlToken> tokens = tokenize(expression);
    for (std::size_t at = 0; at < tokens.size(); ++at) {
      const SqlToken& token = tokens[at];
      if (const Boundary boundary = boundary_at(tokens, at); boundary != Boundary::none) {
        end_operand(token, boundary, at + 1 == tokens.size());
      } else {
        extend(token, what_it_holds(token, tokens[at + 1]));
      }
      if (token.is_any({"("})) levels_.emplace_back();
      if (!token.is_any({")"}) || levels_.size() == 1) continue;
      const Nesting inner = levels_.back();
      levels_.pop_back();
      extend(token, inner.holds);
      if (inner.has_condition)
        levels_.back().has_condition = levels_.back().operand.has_condition = true;
    }
  }

  std::string result() {
    std::ranges::sort(insertions_);
    std::string out;
    std::size_t done = 0;
    for (const auto& [offset, order, text] : insertions_) {
      out.append(expression_.substr(done, offset - done)).append(text);
      done = offset;
    }
    return out.append(expression_.substr(done));
  }

 private:
  /// The state within one pair of parentheses.
  struct Nesting {
    Operand operand;
    std::optional<Operand> compared;  ///< The left side, while the right one is being read.
    Boundary before = Boundary::edge;
    unsigned holds = 0;
    bool has_condition = false;
    bool is_in_between = false;  ///< The next AND is that of a BETWEEN.
  };

  void extend(const SqlToken& token, unsigned holds) {
    Nesting& level = levels_.back();
    if (level.operand.end == 0) level.operand.begin = token.begin;
    level.operand.end = token.end;
    level.operand.holds |= holds;
    level.holds |= holds;
  }

  void end_operand(const SqlToken& token, Boundary after, bool is_last) {
    Nesting& level = levels_.back();
    if (token.is_any({"and"}) && std::exchange(level.is_in_between, false)) after = Boundary::other;
    if (token.is_any({"between"})) level.is_in_between = true;
    level.has_condition = level.has_condition || after <= Boundary::logical;
    const Operand operand = std::exchange(level.operand, {});
    const Boundary before = std::exchange(level.before, after);
    if (operand.end == 0 && after == Boundary::comparison) return;  // as in NOT IN
    const bool is_truth_value = std::max(before, after) <= Boundary::edge &&
                                (is_last || std::min(before, after) == Boundary::logical);
    if (level.compared) {
      convert(*level.compared, operand);
      convert(operand, *level.compared);
    } else if (is_truth_value && operand.end > 0 && !operand.has_condition) {
      wrap(operand, std::string(to_truth_function) + '(', ")");
    }
    level.compared = after == Boundary::comparison ? std::optional(operand) : std::nullopt;
  }

  void convert(const Operand& operand, const Operand& other) {
    if (!operand.has_content()) return;
    if (other.has_content()) wrap(operand, std::string(try_number_function) + '(', ")");
    if (other.holds == Operand::number) wrap(operand, std::string(to_number_function) + '(', ")");
    if (other.holds == Operand::text) wrap(operand, "CAST(", " AS TEXT)");
  }

  /// Inner operands are wrapped first.
  void wrap(const Operand& operand, const std::string& opening, const char* closing) {
    const std::ptrdiff_t order = std::ssize(insertions_);
    insertions_.emplace_back(operand.begin, PTRDIFF_MAX - order, ' ' + opening);
    insertions_.emplace_back(operand.end, order, closing);
  }

  std::string_view expression_;
  std::vector<Nesting> levels_{1};
  std::vector<std::tuple<std::size_t, std::ptrdiff_t, std::string>> insertions_;
};

}  // namespace

std::string with_typed_comparisons(std::string_view expression) {
  return ComparisonTyper(expression).result();
}

std::vector<std::string> named_fields(std::string_view expression) {
  const std::vector<SqlToken> tokens = tokenize(expression);
  std::vector<std::string> fields;
  for (std::size_t at = 0; at + 1 < tokens.size(); ++at) {
    if (!tokens[at].is_any({"field"}) || !tokens[at + 1].is_any({"("})) continue;
    if (at + 3 >= tokens.size() || tokens[at + 2].kind != TokenKind::text ||
        !tokens[at + 3].is_any({")"})) {
      throw FormatError("field() takes one name in single quotes, as in field('score.json')");
    }
    fields.push_back(ascii_lower(tokens[at + 2].value));
  }
  return fields;
}

}  // namespace shard::sql
