// Follows what Hugging Face's `save_to_disk` records of its Arrow files.
#pragma once

#include "reader/locate/locate.h"

namespace shard {

/// The files that the folder's `state.json` lists, in order, which may be missing. Nothing if it
/// has no such list. Throws Error.
std::optional<std::vector<ShardFile>> saved_shards(const Path& folder);

/// Gives Arrow shards the split in their `state.json`, if nothing else names one. If a folder with
/// `dataset_dict.json` was the input, reports its splits that have no shards. Throws Error if the
/// files are not the dataset's rows as they stand.
void apply_saved_states(std::vector<ShardFile>& shards, FindingLog& findings);

}  // namespace shard
