// listed_splits(): the splits that Energon's split.yaml, or Hugging Face's dataset card or
// dataset_dict.json, gives shards.
#pragma once

#include <span>

#include "reader/locate/locate.h"

namespace shard {

struct ListedSplit {
  Path list;
  std::string split;  ///< Empty if the shard has to go by its name.
};

/// One for each shard. Warns of whatever in a list is not followed.
std::vector<ListedSplit> listed_splits(std::span<const ShardFile> shards, FindingLog& findings);

}  // namespace shard
