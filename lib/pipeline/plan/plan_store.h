// A plan in the work folder, from which other processes go on.
#pragma once

#include "pipeline/plan/plan.h"
#include "writer/staging/staging_dir.h"

namespace shard {

/// The sources and archives that a plan's samples refer to by number.
struct PlanInputs {
  Sources sources;
  Containers containers;
};

/// Completes the draft that the plan was made in, and makes it the work's plan. Throws Error.
void store_plan(const PackContext& context, DraftFolder& draft, Plan& plan);

/// Gives nothing if the work has no plan. Throws Error: of the kind `usage` for a plan that is
/// damaged, or that another build has made.
std::optional<Plan> load_plan(const StagingDir& work);

/// For a plan that has parts. Throws Error.
void reopen_inputs(const Plan& plan, PlanInputs& plan_inputs);

}  // namespace shard
