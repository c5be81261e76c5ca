// StagedShard: a shard that is complete and durable, with its indexes, but not yet published.
#pragma once

#include <array>

#include "base/threads/job.h"
#include "dataset/dataset_files.h"
#include "dataset/field_sets.h"

namespace shard {

struct StagedShard {
  ShardEntry entry;  ///< Under the name that the plan gave it.
  FieldSets fields;
  bool is_rebalanced = false;  ///< If so, its current indexes are in rebalanced_folder().
};

inline Path rebalanced_folder(const Path& shard_folder) { return shard_folder / "levelled"; }

/// Writes the indexes of a shard into `folder`, and syncs them. `entry` needs its name, split and
/// type and, if it is compressed, its file's size and checksum.
StagedShard stage_indexes(const Path& folder, ShardEntry entry, const Index& index);

/// Throws Error unless the index is there, as written.
Index load_staged_index(const Path& folder, const ShardEntry& shard);

/// When a staged shard's three files were last written.
using StagedTimes = std::array<std::uint64_t, 3>;
StagedTimes times_of(const Path& folder, const ShardEntry& shard);

/// Whether the files are those that were staged. Only files with a new time are read.
bool is_intact(const Job& job, const Path& folder, const ShardEntry& shard,
               const StagedTimes& times);

}  // namespace shard
