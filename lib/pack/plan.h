// Step one of packing. The plan fixes every shard and its samples before a payload is read.
#pragma once

#include "core/field_sets.h"
#include "io/record_file.h"
#include "pack/context.h"

namespace shard {

struct PlannedShard : ShardInfo {
  /// Its samples, as a range of Plan::samples.
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

struct Plan {
  RecordFile samples;  ///< Each record is a PlannedSample.
  std::vector<PlannedShard> shards;
  std::vector<std::string> classes;
  FieldSets fields;
  std::vector<Pairing> pairings;
  std::vector<Suggestion> suggestions;
};

/// Scans, groups, keys, orders and deals samples to shards. Throws Error.
Plan make_plan(const PackContext& context);

}  // namespace shard
