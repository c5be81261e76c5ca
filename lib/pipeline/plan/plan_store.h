// Stores a plan in the staging folder, and loads it for --resume or for another process.
#pragma once

#include "pipeline/plan/plan.h"

namespace shard {

/// The sources and archives that a plan's samples refer to by number.
struct PlanInputs {
  Sources sources;
  Containers containers;
};

/// Completes the draft folder that the plan was made in, and commits it. Throws Error.
void store_plan(const PipelineContext& context, DraftFolder& draft, Plan& plan);

/// Returns nothing if there is no plan. Throws Error: of the kind `usage` for a plan that is
/// damaged, or that another build has made.
std::optional<Plan> load_plan(const StagingDir& staging);

/// For a plan that has parts. Throws Error.
void reopen_inputs(const Plan& plan, PlanInputs& plan_inputs);

}  // namespace shard
