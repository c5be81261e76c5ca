// check_numbering(): finds the shards that are missing from a numbered series.
#pragma once

#include <span>

#include "reader/locate/locate.h"

namespace shard {

/// Looks at the shards that no manifest or MDS index lists. A gap in `-of-N` names is an error if a
/// folder or a glob stood for them. With `accepts_first_few`, one at the end is only a warning,
/// since people download the first shards of a large set. `shards` must have their splits.
void check_numbering(std::span<const ShardFile> shards, bool accepts_first_few,
                     FindingLog& findings);

}  // namespace shard
