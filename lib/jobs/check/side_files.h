// Checks that read no samples: of the files beside the shards, and those of `shardcheck --quick`.
#pragma once

#include "reader/locate/locate.h"

namespace shard {

/// Reports a dataset's stray shards, wrong count files, lost indexes and leftover staging folder.
void check_folder(const ShardSet& set, FindingLog& findings);

/// Checks that a shard's index exists, and that its DALI index matches the manifest.
void check_index_files(const Job& job, const ShardFile& shard, FindingLog& findings);

/// Checks a shard's size and the head of its index. If no size is on record, checks the first and
/// last blocks instead.
void check_quickly(const ShardFile& shard, FindingLog& findings);

}  // namespace shard
