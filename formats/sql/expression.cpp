// Divides an expression into operands and terms, and wraps those in conversions. It does not parse
// SQL: what it does not recognise, it leaves to SQLite.
#include "formats/sql/expression.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <tuple>

#include "formats/common/bytes.h"
#include "formats/sql/mistakes.h"
#include "formats/sql/tokens.h"

namespace shard::sql {
namespace {

/// What ends an operand.
enum class Boundary : std::uint8_t { none, comparison, logical, edge, other };

bool is_ordering(const SqlToken& token) { return token.is_any({"<", "<=", ">", ">=", "between"}); }

Boundary boundary_at(const std::vector<SqlToken>& tokens, std::size_t at) {
  const SqlToken& token = tokens[at];
  if (token.is_any({"not"})) {
    const SqlToken& next = tokens[at + 1];
    if (next.is_any({"in", "between", "null"}) || (at > 0 && tokens[at - 1].is_any({"is"})))
      return Boundary::comparison;
    return next.is_any({"like", "glob"}) ? Boundary::other : Boundary::logical;
  }
  if (is_ordering(token) || token.is_any({"=", "==", "!=", "<>", "is", "in"}))
    return Boundary::comparison;
  if (token.is_any({"and", "or"})) return Boundary::logical;
  if (at + 1 == tokens.size() || token.is_any({",", ")", "when", "then", "end"}))
    return Boundary::edge;
  const bool is_other = token.is_any({"as", "else", "like", "glob", "escape", "distinct", "from"});
  return is_other ? Boundary::other : Boundary::none;
}

/// A run of tokens, with all that is nested in it.
struct Operand {
  enum Holds : std::uint8_t {
    content = 1,  ///< `json`, `txt` or field().
    lookup = 2,   ///< A value from JSON.
    number = 4,
    text = 8,
    word = 16,  ///< Text that does not spell a number.
    null = 32,
    other = 64,
  };

  std::size_t first = 0;
  std::size_t end = 0;  ///< 0 while it has no token.
  unsigned holds = 0;
  bool has_condition = false;

  void extend(std::size_t token, unsigned more) {
    if (end == 0) first = token;
    end = token + 1;
    holds |= more;
  }
  [[nodiscard]] bool has(Holds what) const { return (holds & what) != 0; }
  [[nodiscard]] bool is_text() const { return (holds | word) == (text | word); }
};

unsigned what_it_holds(const SqlToken& token, const SqlToken& next) {
  if (token.kind == TokenKind::symbol) return 0;
  if (token.kind == TokenKind::text)
    return parse_decimal(token.value) ? unsigned{Operand::text} : Operand::text | Operand::word;
  if (token.is_any({"field"})) return Operand::content;
  if (next.is_any({"("}) || token.is_any({"case"})) return 0;  // a function
  if (token.is_any({"json", "txt"})) return Operand::content;
  if (token.is_any({"null"})) return Operand::null;
  const bool is_number =
      token.kind == TokenKind::number ||
      token.is_any({"true", "false", "cls", "bytes", "width", "height", "duration"});
  return is_number ? Operand::number : Operand::other;
}

class ExpressionTyper {
 public:
  explicit ExpressionTyper(std::string_view expression)
      : expression_(expression), tokens_(tokenize(expression)), levels_(1) {
    refuse_mistakes(tokens_);
    for (std::size_t at = 0; at < tokens_.size(); ++at) {
      const Boundary boundary = boundary_at(tokens_, at);
      boundary == Boundary::none ? add_token(at) : end_operand(at, boundary);
      if (tokens_[at].is_any({"(", "case"})) levels_.push_back({.opening = at});
      if (tokens_[at].is_any({")", "end"}) && levels_.size() > 1) close_level(at);
    }
  }

  TypedExpression result() {
    std::ranges::sort(insertions_);
    std::size_t done = 0;
    for (const auto& [offset, order, text] : insertions_) {
      typed_.text.append(expression_.substr(done, offset - done)).append(text);
      done = offset;
    }
    typed_.text.append(expression_.substr(done));
    return std::move(typed_);
  }

 private:
  /// The state within one pair of parentheses, or one CASE.
  struct Nesting {
    std::size_t opening = 0;
    Operand all{};
    Operand operand{};
    Operand term{};  ///< The operand's part since its last arithmetic operator.
    bool is_arithmetic = false;
    std::size_t chain = 0;  ///< The first token of a value and the arrows that follow it.
    std::optional<Operand> compared{};  ///< The left side, while the right one is being read.
    bool is_ordered = false;            ///< It is compared by size.
    Boundary before = Boundary::edge;
    bool is_in_between = false;  ///< The next AND is that of a BETWEEN.
  };

  [[nodiscard]] bool follows(std::size_t at, std::initializer_list<std::string_view> words) const {
    return at > 0 && tokens_[at - 1].is_any(words);
  }
  [[nodiscard]] bool is_alone(const Operand& operand,
                              std::initializer_list<std::string_view> words) const {
    return operand.end == operand.first + 1 && tokens_[operand.first].is_any(words);
  }

  void extend(std::size_t at, unsigned holds) {
    Nesting& level = levels_.back();
    for (Operand* part : {&level.all, &level.operand, &level.term}) part->extend(at, holds);
  }

  void add_token(std::size_t at) {
    const SqlToken& token = tokens_[at];
    Nesting& level = levels_.back();
    if (token.is_any({"field"}) && tokens_[at + 1].is_any({"("})) note_field(at);
    if (token.is_any({"->"})) unquote(at);
    if (token.is_any({"+", "-", "*", "/", "%"})) {
      level.is_arithmetic = true;
      end_term();
      level.operand.extend(at, 0);
      if (token.is_any({"/"})) insertions_.emplace_back(token.begin, PTRDIFF_MAX, "*1.0");
      return;
    }
    if (token.kind != TokenKind::symbol && !follows(at, {"->", "->>"})) level.chain = at;
    if (token.is_any({"("}) && level.term.end == 0) level.chain = at;
    extend(at, what_it_holds(token, tokens_[at + 1]));
    if (follows(at, {"->>"}) && token.kind != TokenKind::symbol && !tokens_[at + 1].is_any({"("}))
      note_lookup(at);
  }

  /// `->` leaves the quotes around a JSON string, which only some functions expect.
  void unquote(std::size_t arrow) {
    const std::size_t opening = levels_.back().opening;
    if (arrow + 2 >= tokens_.size() || tokens_[arrow + 2].is_any({"->", "->>"}) ||
        follows(opening, {"trim"}) ||
        (opening > 0 && tokens_[opening - 1].value.starts_with("json"))) {
      return;
    }
    tokens_[arrow].value = "->>";
    insertions_.emplace_back(tokens_[arrow].end, -1, ">");
  }

  void note_field(std::size_t at) {
    if (at + 3 >= tokens_.size() || tokens_[at + 2].kind != TokenKind::text ||
        !tokens_[at + 3].is_any({")"})) {
      throw FormatError("field() takes one name in single quotes, as in field('score.json')");
    }
    typed_.fields.push_back(ascii_lower(tokens_[at + 2].value));
  }

  void note_lookup(std::size_t last) {
    constexpr std::size_t max_shown_bytes = 100;
    const Operand lookup{levels_.back().chain, last + 1};
    const std::size_t begin = tokens_[lookup.first].begin;
    wrap(lookup, lookup_function, fmt::format(", {})", typed_.json_lookups.size()));
    typed_.json_lookups.push_back(
        clipped(expression_.substr(begin, tokens_[last].end - begin), max_shown_bytes));
    extend(last, Operand::lookup);
  }

  void close_level(std::size_t at) {
    const Nesting inner = levels_.back();
    levels_.pop_back();
    extend(at, inner.all.holds);
    Nesting& level = levels_.back();
    if (inner.all.has_condition)
      level.all.has_condition = level.operand.has_condition = level.term.has_condition = true;
    if (follows(inner.opening, {"json_extract"})) note_lookup(at);
  }

  void end_term() {
    Nesting& level = levels_.back();
    const Operand term = std::exchange(level.term, {});
    if (level.is_arithmetic && term.has(Operand::content) && !term.has_condition)
      wrap(term, to_number_function);
  }

  void end_operand(std::size_t at, Boundary after) {
    const SqlToken& token = tokens_[at];
    end_term();
    Nesting& level = levels_.back();
    level.is_arithmetic = false;
    const bool continues_between =
        token.is_any({"and"}) && std::exchange(level.is_in_between, false);
    level.is_in_between = level.is_in_between || token.is_any({"between"});
    const Operand operand = std::exchange(level.operand, {});
    const bool starts_cases =
        token.is_any({"when"}) && operand.end > 0 && follows(operand.first, {"case"});
    if (continues_between || starts_cases) after = Boundary::comparison;
    level.all.has_condition = level.all.has_condition || after <= Boundary::logical;
    const Boundary before = std::exchange(level.before, after);
    if (level.compared && level.is_ordered && is_ordering(token) && operand.end > 0) {
      throw FormatError(
          "SQL cannot chain comparisons. Write 300 < width and width < 400, or use between");
    }
    if (operand.end > 0 && level.compared) {
      convert(*level.compared, operand, level.is_ordered);
      convert(operand, *level.compared, level.is_ordered);
    } else if (operand.end > 0 && !operand.has_condition) {
      convert_by_place(operand, before, after);
    }
    level.is_ordered = is_ordering(token) || continues_between;
    if (after != Boundary::comparison) level.compared.reset();
    if (after == Boundary::comparison && operand.end > 0 && !continues_between)
      level.compared = operand;
  }

  /// For an operand that is not the right side of a comparison.
  void convert_by_place(const Operand& operand, Boundary before, Boundary after) {
    const std::size_t opening = levels_.back().opening;
    const bool is_at_edges =
        std::max(before, after) <= Boundary::edge && after != Boundary::comparison;
    const bool is_condition = operand.end + 1 == tokens_.size() ||
                              std::min(before, after) == Boundary::logical ||
                              (operand.has(Operand::content) &&
                               (follows(operand.first, {"when"}) ||
                                (operand.first == opening + 1 && follows(opening, {"iif"}))));
    if (is_at_edges && is_condition) return wrap(operand, to_truth_function);
    if (after == Boundary::comparison || !operand.has(Operand::content)) return;
    const bool is_cast_to_number =
        tokens_[operand.end].is_any({"as"}) && is_number_type(tokens_[operand.end + 1]);
    if (is_cast_to_number ||
        (is_at_edges && follows(opening, {"abs", "round", "min", "max", "sign", "floor", "ceil",
                                          "ceiling", "trunc", "sqrt", "pow", "power", "exp", "ln",
                                          "log", "log2", "log10", "mod"}))) {
      wrap(operand, to_number_function);
    } else if (operand.has(Operand::lookup) && before == Boundary::edge &&
               follows(opening, {"coalesce", "ifnull", "cast"})) {
      wrap(operand, to_null_function);
    }
  }

  void convert(const Operand& operand, const Operand& other, bool is_ordered) {
    if (is_alone(operand, {"key", "split", "class"})) {
      convert_other(operand, other, is_ordered);
      if (other.is_text() && !is_ordered && !is_alone(operand, {"key"})) note_names(operand, other);
    } else if (is_alone(operand, {"cls", "bytes", "width", "height", "duration"})) {
      if (!other.is_text() || !other.has(Operand::word)) return;
      const std::string& name = tokens_[operand.first].value;
      throw FormatError(fmt::format("{} is a number, but it is compared with text{}", name,
                                    name == "cls" ? ". For a class name, write class" : ""));
    } else if (operand.has(Operand::content)) {
      convert_content(operand, other, is_ordered);
    } else if (!follows(operand.first, {"in"})) {
      convert_other(operand, other, is_ordered);
    }
  }

  void convert_content(const Operand& operand, const Operand& other, bool is_ordered) {
    if (other.holds == Operand::number || (is_ordered && other.holds == Operand::text)) {
      wrap(operand, to_number_function);
    } else if (other.has(Operand::content) || (is_ordered && other.has(Operand::other)) ||
               (operand.has(Operand::lookup) && is_quoted_truth(other))) {
      wrap(operand, try_number_function);
    } else if (other.is_text()) {
      wrap(operand, "CAST", " AS TEXT)");
    } else if (other.holds == Operand::null && operand.has(Operand::lookup)) {
      wrap(operand, to_null_function);
    }
  }

  /// For literals, and for functions of `key`, `split` and `class`.
  void convert_other(const Operand& operand, const Operand& other, bool is_ordered) {
    const bool is_number = other.holds == Operand::number;
    if ((is_ordered && operand.holds == Operand::text &&
         (is_number || other.has(Operand::content))) ||
        (is_number && operand.has(Operand::other))) {
      wrap(operand, to_number_function);
    } else if ((is_ordered && operand.has(Operand::other) && other.has(Operand::content)) ||
               (other.has(Operand::lookup) && is_quoted_truth(operand))) {
      wrap(operand, try_number_function);
    }
  }

  [[nodiscard]] bool is_quoted_truth(const Operand& operand) const {
    const std::string word = ascii_lower(tokens_[operand.first].value);
    return operand.is_text() && operand.end == operand.first + 1 &&
           (word == "true" || word == "false");
  }

  void note_names(const Operand& column, const Operand& names) {
    for (std::size_t at = names.first; at < names.end; ++at) {
      // Not a part of a name, as in lower('Cat') or 'c' || 'at'.
      if (tokens_[at].kind != TokenKind::text && !tokens_[at].is_any({"(", ")", ","})) return;
    }
    for (std::size_t at = names.first; at < names.end; ++at) {
      if (tokens_[at].kind == TokenKind::text)
        typed_.compared_names.emplace_back(tokens_[column.first].value, tokens_[at].value);
    }
  }

  /// Inner operands are wrapped first.
  void wrap(const Operand& operand, std::string_view function, const std::string& closing = ")") {
    const std::ptrdiff_t order = std::ssize(insertions_);
    insertions_.emplace_back(tokens_[operand.first].begin, PTRDIFF_MAX - 1 - order,
                             fmt::format(" {}(", function));
    insertions_.emplace_back(tokens_[operand.end - 1].end, order, closing);
  }

  std::string_view expression_;
  std::vector<SqlToken> tokens_;
  std::vector<Nesting> levels_;
  std::vector<std::tuple<std::size_t, std::ptrdiff_t, std::string>> insertions_;
  TypedExpression typed_;
};

}  // namespace

TypedExpression type_expression(std::string_view expression) {
  return ExpressionTyper(expression).result();
}

}  // namespace shard::sql
