// note_unused_options(): names the options that can have no effect on the planned samples.
#pragma once

#include "pipeline/sample_source.h"

namespace shard {

/// What planning has learnt about the job.
struct PlanFacts {
  const PackOptions& options;  ///< Those in force, with defaults and stored options.
  std::vector<std::string> fields;
  bool has_classes = false;
  bool has_tables = false;
  bool has_archives = false;
  std::span<const PlannedShard> shards;
};

/// Adds an `unused_option` note for each such option in `typed`.
void note_unused_options(const PackOptions& typed, const PlanFacts& facts, FindingLog& findings);

}  // namespace shard
