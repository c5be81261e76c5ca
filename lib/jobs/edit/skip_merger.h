// SkipMerger: merges an addition's list of skipped files with the dataset's.
#pragma once

#include <atomic>

#include "io/sort/sorter.h"
#include "jobs/edit/locked_dataset.h"

namespace shard {

/// Leaves out the lines that the other side has made untrue, such as the `no_row` of a sample that
/// is now packed. Samples are the same if their keys and source paths are. Its memory is bounded.
class SkipMerger {
 public:
  /// Takes the lines of `context.skips` from now until finish().
  SkipMerger(const PlanContext& context, const LockedDataset& dataset);

  void add_new(const PlannedSample& sample);
  /// To be called after the last new sample. Thread-safe.
  void add_old(const ScannedSample& sample);
  /// Gives the lines that stay to `context.skips`, and counts the others by reason. Throws Error.
  std::map<std::string, std::uint64_t> finish();

 private:
  void add_sample(std::string_view key, std::vector<std::string> files, bool is_new);
  void add_line(std::string_view line, bool is_new);

  const PlanContext& context_;
  Sorter mentions_;
  bool has_old_lines_ = false;
  std::atomic<bool> has_new_mismatches_ = false;
};

}  // namespace shard
