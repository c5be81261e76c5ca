// How many samples each shard ends with, once the skipped ones are known.
#pragma once

#include "pipeline/write/shard_receipt.h"

namespace shard {

Skip evened_out();

/// Levels the plan's written shards as its options ask, and returns those that are not empty.
/// Throws Error.
std::vector<StagedShard> balance(Job& job, const StagingDir& work, const Plan& plan,
                                 std::vector<StagedShard> shards, ReceiptTotals& totals);

/// The shards that balance() would give if no sample were skipped, without their checksums.
std::vector<ShardEntry> planned_balance(const Plan& plan, ReceiptTotals& totals);

}  // namespace shard
