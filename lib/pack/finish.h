// Step three of packing: level the staged shards, and draw up the manifest that publishes them.
#pragma once

#include "dataset/staged_shard.h"
#include "pack/plan.h"

namespace shard {

/// Also stages the list of skipped files. Throws Error.
Manifest finish_shards(const PackContext& context, const Plan& plan,
                       std::vector<StagedShard> shards);

/// What finish_shards() would give if every planned file could be read, without its checksums.
Manifest foresee(const PackContext& context, const Plan& plan);

}  // namespace shard
