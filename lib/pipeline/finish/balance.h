// Balancing: decides how many samples each shard ends with, once the skipped ones are known.
#pragma once

#include "pipeline/write/shard_receipt.h"

namespace shard {

/// Rebalances the written shards as the plan's options ask, and returns those that are not empty.
/// With `warns`, reports splits that stay uneven. Throws Error.
std::vector<StagedShard> balance(Job& job, const StagingDir& staging, const Plan& plan,
                                 std::vector<StagedShard> shards, ReceiptTotals& totals,
                                 bool warns);

/// The shards that balance() would give if no sample were skipped, without their checksums.
std::vector<ShardEntry> planned_balance(const Plan& plan, ReceiptTotals& totals);

}  // namespace shard
