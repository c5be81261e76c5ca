#include "pipeline/write_job.h"

#include <fmt/format.h>

#include "pipeline/finish/finish.h"
#include "pipeline/plan/plan_store.h"
#include "pipeline/plan/resume.h"
#include "pipeline/write/write.h"

namespace shard {
namespace {

/// Makes the plan in `folder`, or with none, in nameless files.
Plan plan_in(const PackContext& context, const WriteJob& write_job, const Path& folder,
             std::uint32_t parts) {
  const PackOptions& options = context.options;
  const ForeignFiles beside_output(options.output);
  if (!write_job.edits) require_free_names(options, beside_output);
  const Path default_scratch = folder.empty() ? temporary_folder() : folder;
  SkipLog skips(folder);
  FindingLog findings;
  const PlanContext planning{context,
                             beside_output,
                             options.scratch.empty() ? default_scratch : options.scratch,
                             parts > 0 ? folder : Path(),
                             skips,
                             findings};
  Plan plan = make_plan(planning, *write_job.make_source(planning), folder);
  plan.parts = parts;
  plan.recorded = write_job.recorded;
  return plan;
}

/// Plans, and stores the plan in place of any earlier one. Gives the manifest instead if the
/// output holds this very dataset already.
std::variant<Plan, Manifest> settle_plan(const PackContext& context, const WriteJob& write_job,
                                         const StagingDir& work, std::uint32_t parts) {
  ResumeState earlier(context, write_job, work);
  DraftFolder draft(work, "plan");
  Plan plan = plan_in(context, write_job, draft.path(), parts);
  if (plan.base && plan.base->is_done) return plan.base->manifest;
  earlier.compare(plan);
  if (earlier.finished()) return *earlier.finished();
  plan.id = earlier.plan() ? earlier.plan()->id : unique_name();
  store_plan(context, draft, plan);
  wait_for_mtime_tick(plan);
  return plan;
}

PackResult carry_out(const PackContext& context, const StagingDir& work, Plan plan) {
  Written written = write_shards(context, work, plan, {});
  context.containers.clear();
  PackResult result = finish(context.job, work, std::move(plan));
  result.kept_shards = written.kept_shards;
  result.io = std::move(written.io);
  return result;
}

/// Decides what becomes of the work after a failure, and says so.
Error on_failure(const Error& error, const PackOptions& options, OutputFolder& output) {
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

PackResult run_write_job(Job& job, const PackOptions& options, Sources sources,
                         const WriteJob& write_job, std::uint32_t parts) {
  const OverwritePolicy policy{.anything = options.overwrite, .own_work = options.resume};
  require_usable_output(options.output, options.sources, policy);
  std::optional<OutputFolder> output;
  if (!options.dry_run) output.emplace(options.output, policy);
  return run_write_job(job, options, std::move(sources), write_job, output ? &*output : nullptr,
                       parts);
}

PackResult run_write_job(Job& job, const PackOptions& options, Sources sources,
                         const WriteJob& write_job, OutputFolder* output, std::uint32_t parts) {
  PlanInputs plan_inputs{.sources = std::move(sources)};
  EngineSelector engines(job);
  const PackContext context{job, options, plan_inputs.sources, plan_inputs.containers, engines};
  if (output == nullptr) return timed(job, dry_run_result(plan_in(context, write_job, {}, parts)));
  try {
    std::variant<Plan, Manifest> settled = settle_plan(context, write_job, output->work(), parts);
    if (const Manifest* finished = std::get_if<Manifest>(&settled)) {
      return timed(job, found_finished(*finished));
    }
    Plan& plan = std::get<Plan>(settled);
    return timed(job, parts > 0 ? dry_run_result(plan)
                                : carry_out(context, output->work(), std::move(plan)));
  } catch (const Error& error) {
    throw on_failure(error, options, *output);
  }
}

}  // namespace shard
