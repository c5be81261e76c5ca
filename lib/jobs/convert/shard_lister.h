// From shards of any format to planned samples, whose members can be read by their offsets.
#pragma once

#include "pipeline/context.h"
#include "reader/scan/shard_scanner.h"
#include "source/archive/spools.h"

namespace shard {

/// A source for each shard, in their order.
Sources sources_of(const ShardSet& set);

/// A shard that is plain and has an index is not read: its checksums are compared as its samples
/// are written. Any other is verified here, and unless it is plain, unpacked into a spool.
class ShardLister {
 public:
  struct ListingOptions {
    /// Damage is listed in the context's skips and findings, and is no Error.
    bool salvages = false;
    /// Whether the plan is to carry that shard's labels.
    std::function<bool(std::size_t)> carries_labels;
  };

  /// Gets a shard's number, a sample's offset in it, and the sample, on several threads at once.
  using Visit = std::function<void(std::size_t, std::uint64_t, PlannedSample&)>;

  /// The context's sources must be sources_of(set). The arguments must outlive it.
  ShardLister(const PlanContext& context, const ShardSet& set, ListingOptions options);

  /// Throws Error.
  void list(std::span<const std::size_t> numbers, const Visit& visit);

 private:
  class Listing;

  const PlanContext& context_;
  const ShardSet& set_;
  ListingOptions options_;
  ScanSettings shape_;
  archive::Spools spools_;
};

/// Lists a sample that repair cannot save.
void list_as_lost(const PlanContext& context, const ShardFile& shard, const ScannedSample& sample);

/// Passes what was found in the inputs on to the plan. An error ends the job, unless it salvages.
void pass_on(const FindingLog& found, bool salvages, const PlanContext& context);

}  // namespace shard
