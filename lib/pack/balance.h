// How many samples each shard ends with, once the skipped ones are known.
#pragma once

#include "pack/done.h"

namespace shard {

Skip evened_out();

/// Levels the plan's written shards as its options ask, and returns those that are not empty.
/// Throws Error.
std::vector<StagedShard> balance(Job& job, const Work& work, const Plan& plan,
                                 std::vector<StagedShard> shards, Totals& totals);

/// The shards that balance() would give if no sample were skipped, without their checksums.
std::vector<ShardEntry> foresee_balance(const Plan& plan, Totals& totals);

}  // namespace shard
