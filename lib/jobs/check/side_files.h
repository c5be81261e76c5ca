// Checks of what a dataset keeps beside its shards, and the checks that need no shard to be read.
#pragma once

#include "reader/locate/locate.h"

namespace shard {

/// Stray shards, count files that disagree, lost indexes and left-over work. `set` is a dataset.
void check_folder(const ShardSet& set, FindingLog& findings);

/// That a recorded shard's index exists, and that its DALI index is the one on record.
void check_companions(const Job& job, const ShardFile& shard, FindingLog& findings);

/// A shard's size, and the counts in its index. For a shard on no record, its first and last
/// blocks.
void check_quickly(const ShardFile& shard, FindingLog& findings);

}  // namespace shard
