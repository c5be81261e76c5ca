// Finds and identifies foreign shards: those that no manifest of ours describes.
#pragma once

#include "reader/locate/locate.h"

namespace shard {

/// The shards at the top of a folder, in order, or else those in its `data` and MDS subfolders.
/// Takes only one format, since img2dataset writes Parquet beside its tars. Shards that an MDS
/// index lists may be missing. Throws Error.
std::vector<ShardFile> shards_in(const Path& folder);

/// Sets a shard's type from its content, and its external count from img2dataset's statistics.
void examine_foreign(ShardFile& shard, const ReadableFile& file);

}  // namespace shard
