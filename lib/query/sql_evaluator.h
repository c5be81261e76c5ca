// SqlEvaluator: evaluates one SQL expression for one sample after another, through SQLite.
#pragma once

#include <memory>
#include <set>

#include "formats/sql/expression.h"
#include "query/sample_view.h"

namespace shard {

/// Use from one thread at a time. A column's value is computed only if the expression gets to it.
class SqlEvaluator {
 public:
  /// Throws a usage Error unless `expression` is one deterministic expression over the query's
  /// columns, with no subquery, aggregate or parameter. Throws FormatError as type_expression()
  /// does.
  explicit SqlEvaluator(const std::string& expression);
  SqlEvaluator(const SqlEvaluator&) = delete;
  SqlEvaluator& operator=(const SqlEvaluator&) = delete;
  ~SqlEvaluator();

  /// The columns that the expression names.
  [[nodiscard]] const std::set<std::string, std::less<>>& columns() const;
  [[nodiscard]] const sql::TypedExpression& expression() const;
  /// For each of the expression's `json_lookups`: what it has given so far.
  enum class LookupResult : std::uint8_t { untried, only_null, found };
  [[nodiscard]] const std::vector<LookupResult>& lookups() const;
  /// Returns nothing for NULL. Throws Error, also if the result is text.
  std::optional<bool> evaluate(SampleView& sample);

  struct State;

 private:
  std::unique_ptr<State> state_;
};

}  // namespace shard
