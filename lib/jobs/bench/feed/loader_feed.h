// LoaderFeed: what the Loaders of all runs share: the shards as a Catalog, the plan and the tally.
//
// A Loader needs an index for each shard, and verifies only the contents of members. So shards
// without an index are scanned before the timed runs, and the other shards that were read after
// them, where the scan cannot fill a cache for them.
#pragma once

#include "jobs/bench/feed/cuda_decoders.h"
#include "jobs/bench/feed/sample_ledger.h"
#include "jobs/bench/feed/shard_scans.h"
#include "jobs/bench/run/run.h"

namespace shard {

/// The totals of a replay that Loaders have fed.
struct FeedTotals {
  std::uint64_t shards_covered = 0;
  std::uint64_t corrupt_samples = 0;  ///< Beyond those that the FaultTracker knows.
};

class LoaderFeed {
 public:
  /// Scans the shards that have no index. The arguments must outlive the feed. Throws Error.
  LoaderFeed(const BenchSetup& setup, RunHistory& history, FindingLog& findings);

  /// Its shards are numbered as in the ShardSet.
  [[nodiscard]] const std::shared_ptr<const Catalog>& catalog() const { return catalog_; }
  /// Empty if no Loader can run: there is no intact sample, or no memory and nothing to decode.
  [[nodiscard]] const std::optional<LoaderPlan>& plan() const { return plan_; }
  /// Call only if there is a plan.
  [[nodiscard]] const loading::DatasetList& datasets() const { return datasets_.value(); }
  [[nodiscard]] const CudaDecoders& cuda_decoders() const { return cuda_decoders_; }
  /// The --memory that emulating every GPU needs, if it needs more than there is.
  [[nodiscard]] std::optional<std::uint64_t> missing_memory() const { return missing_memory_; }
  /// How many shards have no stored index, and how many of those were scanned to build one.
  [[nodiscard]] std::size_t unindexed_shards() const {
    return static_cast<std::size_t>(std::ranges::count(is_unindexed_, true));
  }
  [[nodiscard]] std::size_t scanned_shards() const { return scanned_before_; }

  /// Returns the run's first epoch. No earlier run has had it, so it begins with other data.
  std::uint64_t begin_run();

  // These four are thread-safe.
  /// Takes rank 0's first batch of an epoch.
  void begin_epoch(std::uint64_t number, const loading::LoadedBatch& batch);
  void count(std::span<const SampleOutcome> outcomes, DeliverySink& sink);
  [[nodiscard]] bool has_seen_all() const { return ledger_.has_seen_all(); }
  [[nodiscard]] std::uint64_t stored_bytes_for(std::uint64_t uncompressed_bytes) const;

  /// The latest run's first epoch, and the first keys of rank 0 in it.
  [[nodiscard]] std::uint64_t first_epoch() const { return first_epoch_; }
  [[nodiscard]] const std::vector<std::string>& first_keys() const { return first_keys_; }

  /// Call after the main run, which must be the last. Scans the shards that were read, and takes
  /// the samples that turn out to be damaged out of the run's. Throws Error.
  FeedTotals settle(RunResult& main_run);

 private:
  std::shared_ptr<const Catalog> make_catalog();
  void choose_plan();
  void scan_loaded_shards();

  const BenchSetup& setup_;
  RunHistory& history_;
  FindingLog& findings_;
  BuiltIndexes built_;
  std::map<std::size_t, ShardScan> scans_;
  std::vector<bool> is_unindexed_;  ///< By shard.
  std::size_t scanned_before_ = 0;
  std::shared_ptr<const Catalog> catalog_;
  SampleLedger ledger_;
  std::optional<loading::DatasetList> datasets_;
  std::optional<LoaderPlan> plan_;
  CudaDecoders cuda_decoders_;
  std::optional<std::uint64_t> missing_memory_;
  std::uint64_t first_epoch_ = 0;
  std::uint64_t next_epoch_ = 0;
  std::vector<std::string> first_keys_;
};

}  // namespace shard
