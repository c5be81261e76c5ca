// ColumnPlanner: decides what depends on all samples when they are written as columns.
#pragma once

#include <shard/pack.h>

#include <map>
#include <set>

#include "source/samples/source_context.h"

namespace shard {

struct ColumnPlan {
  /// The columns that hold images of several formats. See row::shared_column_for().
  std::vector<std::string> shared;
  std::uint64_t largest_sample_bytes = 0;
};
SHARD_RECORD(ColumnPlan, shared, largest_sample_bytes);

class ColumnPlanner {
 public:
  /// The arguments must outlive the planner. `has_columns` says that the samples come from columns.
  ColumnPlanner(const SourceContext& context, const TargetOptions& target, bool has_columns);

  void add(const PlannedSample& sample);
  /// `fields` are all that will be stored, and `base` is the dataset that is being edited, if any.
  /// Throws Error if a sample needs more memory than the job has, or if most samples lack a column
  /// that the format requires.
  ColumnPlan finish(std::span<const std::string> fields, const Manifest* base);

 private:
  void refuse_rare_fields(std::span<const std::string> fields) const;

  const SourceContext& context_;
  const TargetOptions& target_;
  bool shares_columns_;
  /// The columns that cannot be shared, since one sample has two images for them.
  std::set<std::string, std::less<>> crowded_;
  std::vector<std::string_view> images_;
  std::uint64_t samples_ = 0;
  /// How many samples have each column, if the format requires all of them.
  std::map<std::string, std::uint64_t> filled_;
  std::uint64_t largest_bytes_ = 0;
  std::string largest_key_;
};

}  // namespace shard
