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
  std::uint64_t index_bytes = 0;  ///< At most.
};

struct Plan {
  std::string id;           ///< Shards are written for one plan, and count for no other.
  std::uint32_t parts = 0;  ///< 0 if the process that planned is to do all.
  PackOptions options;
  std::vector<PlannedShard> shards;
  std::vector<std::string> classes;
  /// Of the shards, classes, keys, names and sizes; not of times, or of where the sources lie.
  std::uint64_t digest = 0;
  bool has_images = false;
  std::uint64_t found = 0;  ///< Samples, skipped or not.
  SkipSummary skips;
  Findings findings;

  Path folder;                          ///< Where its files lie. Empty in a dry run.
  std::unique_ptr<RecordFile> samples;  ///< Each record is a PlannedSample.

  /// These are known only to the process that planned.
  FieldSets fields;
  std::vector<Pairing> pairings;
  std::vector<Suggestion> suggestions;
  std::uint64_t latest_change = 0;  ///< Of any file, but for those dated in the future.

  [[nodiscard]] RecordFile::Reader samples_of(const PlannedShard& shard) const {
    return {*samples, shard.begin, shard.end};
  }
  /// What building the largest index takes.
  [[nodiscard]] std::uint64_t index_memory() const;
  [[nodiscard]] std::string digest_text() const;
};

inline constexpr std::string_view planned_samples_name = "samples";

/// Scans, groups, keys, orders and deals samples to shards. The plan's files go to `folder`, and
/// with none there will be no file. Throws Error.
Plan make_plan(const PlanContext& context, const Path& folder);

}  // namespace shard
