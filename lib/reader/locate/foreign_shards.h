// Shards that no manifest of ours describes: which files they are, and what others say of them.
#pragma once

#include "reader/locate/locate.h"

namespace shard {

/// The shards at the top of a folder, in order; or if there are none, those in its `data` folder
/// and in its folders of MDS. Of several formats it takes one, since img2dataset lays Parquet
/// beside its tars. Some may be missing, if a list there names them. Throws Error.
std::vector<ShardFile> shards_in(const Path& folder);

/// Sets a shard's form by its content, and notes what a file beside it says that it holds.
void examine_foreign(ShardFile& shard, const File& file);

}  // namespace shard
