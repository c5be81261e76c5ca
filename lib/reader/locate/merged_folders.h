// report_merged_folders(): warns when shards from folders with a meaning of their own are merged.
#pragma once

#include <span>

#include "reader/locate/listed_splits.h"

namespace shard {

/// Such folders may be configs, versions or hive partitions. `shards` must have their splits.
void report_merged_folders(std::span<const ShardFile> shards, std::span<const ListedSplit> lists,
                           FindingLog& findings);

}  // namespace shard
