// class_lists(): the class names that go with a shard, wherever its format keeps them.
#pragma once

#include "reader/locate/locate.h"

namespace shard {

/// The names of the classes, by the field whose numbers they explain, such as `cls`.
using ClassLists = std::map<std::string, std::vector<std::string>>;

/// From the manifest, Hugging Face's metadata in Parquet or Arrow, or TFDS's `NAME.labels.txt`.
/// TFRecord has no schema, so there the names of `NAME.cls` may turn out to belong to a list,
/// `NAME.json`. Throws Error if a file cannot be read.
ClassLists class_lists(const ShardFile& shard);

/// Whether class_lists() gives the same for both, so that one call can be spared.
bool share_class_lists(const ShardFile& one, const ShardFile& other);

}  // namespace shard
