#pragma once

#include <shard/pack.h>

#include "core/finding_log.h"
#include "core/job.h"
#include "dataset/output.h"
#include "io/engines.h"
#include "pack/planned_sample.h"
#include "pack/skip_log.h"
#include "source/containers.h"

namespace shard {

/// What the three steps of packing share.
struct PackContext {
  Job& job;
  const PackOptions& options;
  const Sources& sources;
  Containers& containers;
  Engines& engines;
  const ForeignFiles& beside_output;
  Path work;  ///< For staged shards.
  Path scratch;
  SkipLog& skips;
  FindingLog& findings;

  /// A member's source file, as the user would type it.
  [[nodiscard]] Location locate(const PlannedMember& member) const {
    return {.path = sources[member.source].locate(member.path)};
  }
};

}  // namespace shard
