// name_splits(): gives foreign shards the splits that their names and folders show.
#pragma once

#include <span>

#include "reader/locate/locate.h"

namespace shard {

/// Sets each shard's `named_split`. Whether a word is a split depends on the other shards: `extra`
/// is one beside `train`. Returns what a job that stores the splits must tell the user.
Findings name_splits(std::span<ShardFile> shards);

/// A warning if a sample that goes to `train` has a key such as `data/val/1`.
std::optional<Finding> split_in_key(const ShardFile& shard, std::string_view key);

}  // namespace shard
