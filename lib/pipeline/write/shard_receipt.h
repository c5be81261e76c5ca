// ShardReceipt: the record that a shard has been written, with all that finishing needs to know.
#pragma once

#include <set>

#include "media/sample_rates.h"
#include "pipeline/plan/plan.h"
#include "writer/staging/staged_shard.h"

namespace shard {

/// Collects a shard's skips, findings and image counts while it is written. Thread-safe.
struct ShardLog {
  ShardLog(const Path& folder, SkipLog& total) : skips(folder, &total) {}

  SkipLog skips;
  FindingLog findings;
  std::atomic<std::uint64_t> examined = 0;
  std::atomic<std::uint64_t> rewritten = 0;
  std::atomic<std::uint64_t> troublesome = 0;
  std::atomic<std::uint64_t> unchecked = 0;
  std::atomic<bool> has_avif = false;            ///< Even if it was skipped.
  std::atomic<std::uint64_t> source_digest = 0;  ///< See SourceChecksums.
  SampleRates sample_rates;
};

struct ShardReceipt {
  std::string plan_id;
  StagedShard shard;
  StagedTimes times{};
  SkipSummary skips;
  Findings findings;
  ImageCounts images;
  std::uint64_t source_digest = 0;
  std::string avif_decoder;  ///< Its version. Empty if no AVIF image was examined.
  std::vector<SampleRates::RateCount> sample_rates;
};

/// Saves the receipt in the shard's draft folder, and commits that folder. If another process has
/// already written the shard, its copy stays. Throws Error.
void commit_shard(const StagingDir& staging, const Plan& plan, DraftFolder& draft,
                  StagedShard shard, ShardLog& log);

/// Returns nothing unless the shard was written for this plan and, with `verify`, its files are
/// unchanged. Throws Error.
std::optional<ShardReceipt> load_receipt(const Job& job, const StagingDir& staging,
                                         const Plan& plan, const PlannedShard& shard, bool verify);

/// Adds up receipts. Thread-safe.
class ReceiptTotals {
 public:
  /// Lines for samples that are skipped from now on go to `folder`, if it is not empty.
  explicit ReceiptTotals(const Path& folder = {}) : skips(folder) {}

  void add(const ShardReceipt& receipt);
  void add(const PlanningLog& log);
  [[nodiscard]] PackResult result(const Plan& plan, const Manifest& manifest,
                                  const SkipSummary& skipped) const;

  SkipLog skips;
  FindingLog findings;
  std::atomic<std::uint64_t> source_digest = 0;
  std::set<std::string> avif_decoders;  ///< Read it only after the last add().
  SampleRates sample_rates;

 private:
  std::mutex mutex_;
  ImageCounts images_;
};

}  // namespace shard
