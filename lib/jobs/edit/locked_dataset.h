// LockedDataset: a published dataset that add, attach or remove is about to change.
#pragma once

#include "pipeline/write_job.h"
#include "reader/scan/shard_parser.h"

namespace shard {

/// Every call may throw Error.
class LockedDataset {
 public:
  /// Completes an interrupted publication first. A dry run takes no lock, and changes nothing.
  LockedDataset(Job& job, const Path& folder, bool is_dry_run);

  [[nodiscard]] const Manifest& manifest() const { return *set_.manifest; }
  /// The set has the manifest's shards, in the same order.
  [[nodiscard]] const ShardSet& set() const { return set_; }
  [[nodiscard]] OutputFolder* output() { return output_ ? &*output_ : nullptr; }
  /// Warnings about the dataset as it was found.
  [[nodiscard]] Findings findings() const { return findings_.findings(); }

  /// Options that write shards like the one of that number.
  [[nodiscard]] TargetOptions target_like(std::size_t shard) const;
  /// The same, for a job that keeps the samples' order and bytes.
  [[nodiscard]] PackOptions options_for_rewriting(std::size_t shard) const;
  /// Throws unless these shards have the type of that one, and hold nothing but samples.
  void require_rewritable(const std::set<std::string>& names, std::size_t like = 0) const;

  /// Visits every sample with its shard's number, on several threads, in order within each shard.
  void for_each_sample(const std::function<void(std::size_t, const ScannedSample&)>& visit) const;
  /// Visits the lines of the list of skipped files.
  void for_each_skip(const std::function<void(std::string_view)>& visit) const;

 private:
  void check_skipped_list();

  Job& job_;
  Path folder_;
  FindingLog findings_;
  std::optional<OutputFolder> output_;
  ShardSet set_;
};

}  // namespace shard
