// SqlEvaluator: evaluates one SQL expression for one sample after another, through SQLite.
#pragma once

#include <memory>
#include <set>

#include "query/sample_view.h"

namespace shard {

/// Use from one thread at a time. A column's value is computed only if the expression gets to it.
class SqlEvaluator {
 public:
  /// Throws a usage Error unless `expression` is one deterministic expression over the query's
  /// columns, with no subquery, aggregate or parameter.
  explicit SqlEvaluator(const std::string& expression);
  SqlEvaluator(const SqlEvaluator&) = delete;
  SqlEvaluator& operator=(const SqlEvaluator&) = delete;
  ~SqlEvaluator();

  /// The columns that the expression names.
  [[nodiscard]] const std::set<std::string, std::less<>>& columns() const;
  /// Returns nothing for NULL. Throws Error, also if the result is text.
  std::optional<bool> evaluate(SampleView& sample);

  struct State;

 private:
  std::unique_ptr<State> state_;
};

}  // namespace shard
