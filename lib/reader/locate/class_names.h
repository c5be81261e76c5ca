// class_lists(): the class names that go with a shard, wherever its format keeps them.
#pragma once

#include "reader/locate/locate.h"

namespace shard {

/// The names of the classes, by the field whose numbers they explain, such as `cls`.
using ClassLists = std::map<std::string, std::vector<std::string>>;

/// From the manifest, Hugging Face's metadata in Parquet, or TFDS's `NAME.labels.txt`. Throws Error
/// if a file cannot be read.
ClassLists class_lists(const ShardFile& shard);

}  // namespace shard
