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

/// What planning and writing share.
struct PackContext {
  Job& job;
  const PackOptions& options;
  const Sources& sources;
  Containers& containers;
  Engines& engines;

  /// A member's source file, as the user would type it.
  [[nodiscard]] Location locate(const PlannedMember& member) const {
    return {.path = sources[member.source].locate(member.path)};
  }
};

struct PlanContext : PackContext {
  const ForeignFiles& beside_output;
  Path scratch;
  /// Where unpacked archives are to stay, for other processes. If empty, they end with this one.
  Path spool_folder;
  SkipLog& skips;
  FindingLog& findings;
};

}  // namespace shard
