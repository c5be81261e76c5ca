#pragma once

#include <shard/pack.h>

#include "base/finding_log.h"
#include "base/threads/job.h"
#include "io/engine/engine_selector.h"
#include "source/files/containers.h"
#include "source/samples/planned_sample.h"
#include "source/samples/skip_log.h"
#include "writer/staging/output_folder.h"

namespace shard {

/// What planning and writing share.
struct PackContext {
  Job& job;
  const PackOptions& options;
  const Sources& sources;
  Containers& containers;
  EngineSelector& engines;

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
