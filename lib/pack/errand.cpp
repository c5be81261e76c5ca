#include "pack/errand.h"

#include <fmt/format.h>

#include "pack/finish.h"
#include "pack/plan_store.h"
#include "pack/resume.h"
#include "pack/write.h"

namespace shard {
namespace {

/// Makes the plan in `folder`, or with none, in nameless files.
Plan plan_in(const PackContext& context, const Errand& errand, const Path& folder,
             std::uint32_t parts) {
  const PackOptions& options = context.options;
  const ForeignFiles beside_output(options.output);
  if (!errand.edits) require_free_names(options, beside_output);
  const Path default_scratch = folder.empty() ? temporary_folder() : folder;
  SkipLog skips(folder);
  FindingLog findings;
  const PlanContext planning{context,
                             beside_output,
                             options.scratch.empty() ? default_scratch : options.scratch,
                             parts > 0 ? folder : Path(),
                             skips,
                             findings};
  Plan plan = make_plan(planning, *errand.make_supply(planning), folder);
  plan.parts = parts;
  plan.recorded = errand.recorded;
  return plan;
}

/// Plans, and stores the plan in place of any earlier one. Gives the manifest instead if the
/// output holds this very dataset already.
std::variant<Plan, Manifest> settle_plan(const PackContext& context, const Errand& errand,
                                         const Work& work, std::uint32_t parts) {
  Earlier earlier(context, errand, work);
  DraftFolder draft(work, "plan");
  Plan plan = plan_in(context, errand, draft.path(), parts);
  if (plan.base && plan.base->is_done) return plan.base->manifest;
  earlier.compare(plan);
  if (earlier.finished()) return *earlier.finished();
  plan.id = earlier.plan() ? earlier.plan()->id : unique_name();
  store_plan(context, draft, plan);
  let_clocks_tick(plan);
  return plan;
}

PackResult carry_out(const PackContext& context, const Work& work, Plan plan) {
  Written written = write_shards(context, work, plan, {});
  context.containers.clear();
  PackResult result = finish(context.job, work, std::move(plan));
  result.kept_shards = written.kept_shards;
  result.io = std::move(written.io);
  return result;
}

/// Decides what becomes of the work after a failure, and says so.
Error leave_off(const Error& error, const PackOptions& options, Output& output) {
  const bool may_pass = error.kind() == ErrorKind::io || error.kind() == ErrorKind::cancelled;
  if (!may_pass && !options.resume) output.give_up();
  if (!may_pass) return error;
  const Location where =
      error.where().path.empty() ? Location{.path = options.output} : error.where();
  return {
      error.kind(), where,
      fmt::format("{}. {}", as_finding(error, "").message,
                  output.is_resumable() ? "The finished shards are kept: add --resume to go on"
                                        : "Nothing was published, and the output is as it was")};
}

}  // namespace

PackResult run_errand(Job& job, const PackOptions& options, Sources sources, const Errand& errand,
                      std::uint32_t parts) {
  const Tolerance tolerance{.anything = options.overwrite, .own_work = options.resume};
  require_usable_output(options.output, options.sources, tolerance);
  std::optional<Output> output;
  if (!options.dry_run) output.emplace(options.output, tolerance);
  return run_errand(job, options, std::move(sources), errand, output ? &*output : nullptr, parts);
}

PackResult run_errand(Job& job, const PackOptions& options, Sources sources, const Errand& errand,
                      Output* output, std::uint32_t parts) {
  Materials materials{.sources = std::move(sources)};
  Engines engines(job);
  const PackContext context{job, options, materials.sources, materials.containers, engines};
  if (output == nullptr) return timed(job, foresee(plan_in(context, errand, {}, parts)));
  try {
    std::variant<Plan, Manifest> settled = settle_plan(context, errand, output->work(), parts);
    if (const Manifest* finished = std::get_if<Manifest>(&settled)) {
      return timed(job, found_finished(*finished));
    }
    Plan& plan = std::get<Plan>(settled);
    return timed(job,
                 parts > 0 ? foresee(plan) : carry_out(context, output->work(), std::move(plan)));
  } catch (const Error& error) {
    throw leave_off(error, options, *output);
  }
}

}  // namespace shard
