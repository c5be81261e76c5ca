// Step three of packing: level the staged shards, and publish them.
#pragma once

#include "dataset/work.h"
#include "pack/plan.h"

namespace shard {

/// After a crash, the same call does the rest. Throws Error, also if a shard has not been written.
PackResult finish(Job& job, const Work& work, Plan plan);

/// What finish() would give if every planned file could be read.
PackResult foresee(const Plan& plan);

/// What one part has written so far. Throws Error.
PackResult sum_up(Job& job, const Work& work, const Plan& plan, Part part);

PackResult found_finished(const Manifest& manifest);

/// `result`, with the job's times.
PackResult timed(const Job& job, PackResult result);

}  // namespace shard
