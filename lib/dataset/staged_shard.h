#pragma once

#include "core/field_sets.h"
#include "dataset/layout.h"

namespace shard {

/// A shard that is whole and durable in the work folder, with both its indexes.
struct StagedShard {
  ShardEntry entry;
  FieldSets fields;
};

/// Writes the indexes of a shard that has been synced, which makes it staged.
StagedShard stage_indexes(const Path& work, std::string name, std::string split,
                          const Index& index);

/// Throws Error unless the index is there, as written.
Index load_staged_index(const Path& work, const StagedShard& shard);

void rename_staged(const Path& work, StagedShard& shard, std::string name);

}  // namespace shard
