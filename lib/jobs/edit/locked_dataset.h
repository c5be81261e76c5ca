// What add and remove share.
#pragma once

#include "pipeline/plan/plan.h"
#include "reader/scan/shard_parser.h"

namespace shard {

/// A dataset that is locked for a change. Every call may throw Error.
class LockedDataset {
 public:
  /// Completes an interrupted publication first. A dry run takes no lock, and changes nothing.
  LockedDataset(Job& job, const Path& folder, bool is_dry_run);

  [[nodiscard]] const Manifest& manifest() const { return *set_.manifest; }
  /// Its shards are the manifest's, in their order.
  [[nodiscard]] const ShardSet& set() const { return set_; }
  [[nodiscard]] OutputFolder* output() { return output_ ? &*output_ : nullptr; }
  /// Whether an earlier writer's change has only now taken effect.
  [[nodiscard]] bool has_completed_another() const { return has_completed_another_; }

  /// Options that write shards like the one of that number.
  [[nodiscard]] TargetOptions target_like(std::size_t shard) const;

  /// Visits every sample, with its shard's number, on several threads. Each shard's come in order.
  void for_each_sample(const std::function<void(std::size_t, const ScannedSample&)>& visit) const;
  /// Visits the lines of the list of skipped files.
  void for_each_skip(const std::function<void(std::string_view)>& visit) const;

 private:
  Job& job_;
  Path folder_;
  bool has_completed_another_ = false;
  std::optional<OutputFolder> output_;
  ShardSet set_;
};

/// Whether some shards of one split differ by more than one sample.
bool is_uneven(const DatasetInfo& dataset);
Finding uneven_shards_warning();

}  // namespace shard
