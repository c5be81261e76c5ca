// Step three of packing: level the staged shards, and publish them.
#pragma once

#include "pipeline/plan/plan.h"
#include "writer/staging/staging_dir.h"

namespace shard {

/// After a crash, the same call does the rest. Throws Error, also if a shard has not been written.
PackResult finish(Job& job, const StagingDir& work, Plan plan);

/// What finish() would give if every planned file could be read.
PackResult dry_run_result(const Plan& plan);

/// What one part has written so far. Throws Error.
PackResult sum_up(Job& job, const StagingDir& work, const Plan& plan, Part part);

PackResult found_finished(const Manifest& manifest);

/// `result`, with the job's times.
PackResult timed(const Job& job, PackResult result);

}  // namespace shard
