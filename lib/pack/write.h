// Step two of packing: each planned shard is read, checksummed and staged, independently of the
// others. A sample that cannot be read is left out, so shards may come out uneven.
#pragma once

#include "dataset/staged_shard.h"
#include "pack/plan.h"

namespace shard {

struct Written {
  std::vector<StagedShard> shards;  ///< In the plan's order.
  ImageCounts images;
  std::string io;  ///< How the sources were read.
};

/// Throws Error.
Written write_shards(const PackContext& context, const Plan& plan);

}  // namespace shard
