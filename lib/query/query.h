// Query: the expression of --where, and the count of the samples for which it was true or NULL.
#pragma once

#include <mutex>

#include "query/sql_evaluator.h"
#include "reader/catalog.h"

namespace shard {

/// Thread-safe. Every call may throw Error.
class Query {
 public:
  static constexpr std::size_t max_bytes = 1 << 20;

  /// Throws a usage Error for an expression that is not valid.
  explicit Query(std::string expression);

  /// Whether the expression may need the bytes of this field.
  [[nodiscard]] bool may_read(std::string_view field) const;
  /// Throws a usage Error if the expression names something that none of `fields` provides.
  void require_fields(const std::vector<std::string>& fields, const Path& dataset) const;
  /// After all shards: warns of NULL results, and of names that seem misspelt. Throws if every
  /// result was NULL.
  void report(FindingLog& findings) const;

  /// Tests the samples of one shard, in their order, on one thread.
  class ShardFilter {
   public:
    /// `query` must outlive the filter.
    ShardFilter(Query& query, std::size_t shard) : query_(query), shard_(shard) {}

    bool matches(SampleView& sample);
    /// Adds this shard's counts to the query's.
    void finish() const;

   private:
    Query& query_;
    std::size_t shard_;
    SqlEvaluator evaluator_{query_.expression_};
    std::uint64_t tested_ = 0;
    std::uint64_t nulls_ = 0;
    Location first_null_;
  };

 private:
  void note_names_of(const SampleView& sample);

  std::string expression_;
  std::set<std::string, std::less<>> columns_;
  sql::TypedExpression typed_;

  mutable std::mutex mutex_;
  std::uint64_t tested_ = 0;
  std::uint64_t nulls_ = 0;
  std::pair<std::size_t, Location> first_null_{SIZE_MAX, {}};
  std::vector<SqlEvaluator::LookupResult> lookups_;
  /// The classes and splits that the expression names, and that no shard has had so far.
  std::set<std::pair<std::string, std::string>> unknown_names_;
};

/// The samples of `catalog` for which `expression` is true. Throws Error.
std::shared_ptr<const Catalog> select_samples(Job& job, const Catalog& catalog,
                                              const std::string& expression, FindingLog& findings);

/// All splits of a dataset, restricted by `expression` unless that is empty. Throws Error.
std::shared_ptr<const Catalog> open_selection(Job& job, const Path& dataset,
                                              const std::string& expression, FindingLog& findings);

/// The Error for a job that needs a sample, and whose expression has selected none.
Error nothing_selected(const Path& dataset);

}  // namespace shard
