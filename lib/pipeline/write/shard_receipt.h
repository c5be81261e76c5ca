// What is on record about a shard that has been written: all that finishing needs of it.
#pragma once

#include "pipeline/plan/plan.h"
#include "writer/staging/staged_shard.h"
#include "writer/staging/staging_dir.h"

namespace shard {

/// What is noted about a shard while it is written. Thread-safe.
struct ShardLog {
  ShardLog(const Path& folder, SkipLog& total) : skips(folder, &total) {}

  SkipLog skips;
  FindingLog findings;
  std::atomic<std::uint64_t> examined = 0;
  std::atomic<std::uint64_t> rewritten = 0;
  std::atomic<std::uint64_t> troublesome = 0;
  std::atomic<std::uint64_t> unchecked = 0;
};

struct ShardReceipt {
  std::string plan_id;
  StagedShard shard;
  StagedTimes times{};
  SkipSummary skips;
  Findings findings;
  ImageCounts images;
};

/// Adds the record to the draft that holds the shard, and moves that into place. If a twin process
/// was quicker, its shard stays. Throws Error.
void commit_shard(const StagingDir& work, const Plan& plan, DraftFolder& draft, StagedShard shard,
                  ShardLog& notes);

/// Gives nothing unless the shard has been written for this plan. With `verify`, nothing also if
/// its files have changed since. Throws Error.
std::optional<ShardReceipt> load_receipt(const Job& job, const StagingDir& work, const Plan& plan,
                                         const PlannedShard& shard, bool verify);

/// Sums up done records. Thread-safe.
class ReceiptTotals {
 public:
  /// A new log's lines go to `folder`, if any.
  explicit ReceiptTotals(const Path& folder = {}) : skips(folder) {}

  void add(const ShardReceipt& done);
  /// Sets all that the records tell in `result`, but for its dataset.
  void report(const SkipSummary& skipped, PackResult& result) const;

  SkipLog skips;
  FindingLog findings;

 private:
  std::mutex mutex_;
  ImageCounts images_;
};

}  // namespace shard
