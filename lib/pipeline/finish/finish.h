// Step three of the pipeline: rebalances the staged shards, and publishes them.
#pragma once

#include "pipeline/plan/plan.h"
#include "pipeline/write/shard_receipt.h"

namespace shard {

/// Call again to continue after a crash. Throws Error, also if a shard has not been written.
PackResult finish(Job& job, const StagingDir& staging, Plan plan, const BaseDataset* base);

/// What finish() would give if every planned file could be read.
PackResult planned_result(const Plan& plan, const FieldSets& fields, const BaseDataset* base);

/// What one part has written so far. Throws Error.
PackResult part_result(Job& job, const StagingDir& staging, const Plan& plan, Part part);

/// Rebalances the written shards as the plan's options ask, and returns those that are not empty.
/// With `warns`, reports splits that stay uneven. Throws Error.
std::vector<StagedShard> balance(Job& job, const StagingDir& staging, const Plan& plan,
                                 std::vector<StagedShard> shards, ReceiptTotals& totals,
                                 bool warns);

/// The shards that balance() would give if no sample were skipped, without their checksums.
std::vector<ShardEntry> planned_balance(const Plan& plan, ReceiptTotals& totals);

}  // namespace shard
