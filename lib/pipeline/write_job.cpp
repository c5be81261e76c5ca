// Runs the pipeline's steps (plan, write, finish): all at once, or one by one from a stored plan.
#include "pipeline/write_job.h"

#include "base/message.h"
#include "base/wording.h"
#include "pipeline/finish/finish.h"
#include "pipeline/interrupted_publication.h"
#include "pipeline/plan/plan_store.h"
#include "pipeline/plan/resume.h"
#include "pipeline/stored_options.h"
#include "pipeline/write/write.h"

namespace shard {
namespace {

/// Runs the steps that `write_job` asks for. Without `staging`, only plans.
PackResult run_steps(const PipelineContext& context, const WriteJob& write_job,
                     const StagingDir* staging) {
  std::optional<ResumeState> earlier;
  std::optional<DraftFolder> draft;
  if (staging != nullptr) {
    earlier.emplace(context, write_job, *staging);
    draft.emplace(*staging, "plan");
  }
  auto [plan, notes] = make_plan(context, write_job, draft ? draft->path() : Path());
  const bool only_plans = staging == nullptr || write_job.parts > 0;
  PackResult result;
  if (only_plans) result = planned_result(plan, notes.fields, write_job.base);
  enforce_strict(context.job, plan, only_plans ? result.findings : plan.log.findings,
                 plan.log.skips);
  if (earlier && draft) {
    if (!notes.is_already_stored) earlier->compare(plan);
    if (notes.is_already_stored || earlier->finished()) {
      enforce_strict(context.job, plan, plan.log.findings, {});
      result = already_finished(notes.is_already_stored ? write_job.base->manifest
                                                        : *earlier->finished());
      result.findings = std::move(plan.log.findings);
      return result;
    }
    plan.id = earlier->plan() ? earlier->plan()->id : unique_name();
    store_plan(context, *draft, plan);
    wait_for_mtime_tick(notes.latest_change);
    draft.reset();
    earlier.reset();  // on NFS, the earlier plan's open file would pin the staging folder
  }

  if (!only_plans) {
    const WriteStats stats = write_shards(context, *staging, plan, {});
    context.containers.clear();
    result = stats.added_to(finish(context.job, *staging, std::move(plan), write_job.base));
  }
  result.pairings = std::move(notes.pairings);
  result.suggestions = std::move(notes.suggestions);
  return result;
}

/// Adds to a transient error whether the job can be resumed.
Error with_outcome(const Error& error, const PackOptions& options, const OutputFolder& output) {
  const Location where =
      error.where().path.empty() ? Location{.path = options.output} : error.where();
  const Message outcome =
      output.is_resumable()
          ? message(
                ". The finished shards were kept. Run the same command with <resume> to continue")
          : ". No dataset was written, and the output folder is unchanged";
  return make_error(error.kind(), where, message_of(error) + outcome);
}

Findings with_lock_warning(const Findings& findings, const Path& output) {
  FindingLog log;
  log.add(findings);
  log.add(Severity::warning, "no_conditional_writes", {.path = output},
          "this store ignores conditional writes, so a second writer of this dataset could go "
          "unnoticed. Make sure that only one command writes here at a time");
  return log.findings();
}

[[noreturn]] void refuse_unplanned(const StagingDir& staging) {
  throw_usage_error(
      staging.dataset(),
      "this folder contains no plan. Create one with `shardpack plan SRC... -o OUT --parts N`");
}

Plan require_plan(const StagingDir& staging) {
  std::optional<Plan> plan = load_plan(staging);
  if (!plan) refuse_unplanned(staging);
  if (plan->parts == 0) {
    throw_usage_error(
        staging.dataset(),
        "the work in this folder was started by `shardpack pack`, so it has no parts. Continue it "
        "with `pack --resume`, or divide it into parts with `plan --resume --parts N`");
  }
  if (content_options(plan->options) != plan->recorded) {
    throw_usage_error(staging.dataset(),
                      message("the plan in this folder was made with other versions of the "
                              "libraries that write this format, so the shards could differ. Use "
                              "the same versions, or pass <overwrite> to start again"));
  }
  return std::move(*plan);
}

void remove_drafts(const StagingDir& staging, const Plan& plan, Part part) {
  std::set<Path> own;
  for (const PlannedShard* shard : plan.shards_of(part))
    own.insert(staging.folder_of(shard->name).filename());
  for (const std::string& name : list_folder(staging.drafts())) {
    if (own.contains(DraftFolder::subject_of(name))) staging.discard(staging.drafts() / name);
  }
}

}  // namespace

PackResult run_write_job(Job& job, const PackOptions& options, Sources sources,
                         const WriteJob& write_job) {
  const OverwritePolicy policy{.anything = options.overwrite, .own_dataset = options.resume};
  const InterruptedPublication interrupted = [&] {
    const StatusCache statuses;
    list_dataset(statuses, options.output);
    require_usable_output(options.output, options.sources, policy);
    return InterruptedPublication(options.output);
  }();
  return interrupted.reported_by([&] {
    std::optional<OutputFolder> output;
    if (!options.dry_run) output.emplace(options.output, policy);
    WriteJob own = write_job;
    if (output && !output->is_exclusive())
      own.findings = with_lock_warning(own.findings, options.output);
    return run_write_job(job, options, std::move(sources), own, output ? &*output : nullptr);
  });
}

PackResult run_write_job(Job& job, const PackOptions& options, Sources sources,
                         const WriteJob& write_job, OutputFolder* output) {
  PlanInputs inputs{.sources = std::move(sources)};
  EngineSelector engines(job);
  const PipelineContext context{job, options, inputs.sources, inputs.containers, engines};
  try {
    return with_timings(
        job, run_steps(context, write_job, output != nullptr ? &output->staging() : nullptr));
  } catch (const Error& error) {
    if (output == nullptr) throw;
    if (error.kind() == ErrorKind::io || error.kind() == ErrorKind::cancelled)
      throw with_outcome(error, options, *output);
    if (!options.resume) output->abandon();  // resuming would hit the same error
    throw;
  }
}

WriterLock lock_planned_output(StagingDir& staging, bool finishes) {
  if (file_type(hidden_folder(staging.dataset())) != FileType::folder) refuse_unplanned(staging);
  if (is_url(staging.dataset())) {
    staging.connect(finishes);
    return {};
  }
  WriterLock lock = WriterLock::shared(staging.dataset());
  if (finishes) lock.claim_finishing();
  return lock;
}

PackResult write_part(Job& job, const StagingDir& staging, const WriterLock& lock,
                      const PartOptions& options) {
  const Plan plan = require_plan(staging);
  if (options.count.value_or(plan.parts) != plan.parts || options.index >= plan.parts) {
    throw_usage_error(
        staging.dataset(),
        message("the plan in this folder has {0}, so <part> must be from 0/{1} to {2}/{1}",
                counted(plan.parts, "part"), plan.parts, plan.parts - 1));
  }
  const Part part{options.index, plan.parts};
  lock.enter_part(part.index, [&] { remove_drafts(staging, plan, part); });
  PlanInputs inputs;
  reopen_inputs(plan, inputs);
  EngineSelector engines(job);
  const PipelineContext context{job, plan.options, inputs.sources, inputs.containers, engines};
  const WriteStats stats = write_shards(context, staging, plan, part);
  return stats.added_to(part_result(job, staging, plan, part));
}

PackResult publish_parts(Job& job, const StagingDir& staging) {
  return finish(job, staging, require_plan(staging), nullptr);
}

PackResult already_finished(const Manifest& manifest) {
  return {
      .dataset = describe(manifest), .kept_shards = manifest.shards.size(), .was_finished = true};
}

PackResult with_timings(const Job& job, PackResult result) {
  result.seconds = job.seconds();
  result.seconds_by_step = job.seconds_by_step();
  return result;
}

Finding uneven_shards_warning() {
  return {Severity::warning, "uneven_shards",
          "the shards of a split have different numbers of samples, so ranks would finish at "
          "different steps. Run `shardpack remove DS --rebalance` to even them out"};
}

bool is_uneven(const DatasetInfo& dataset) {
  std::map<std::string, std::pair<std::uint64_t, std::uint64_t>> ranges;
  for (const ShardInfo& shard : dataset.shards) {
    auto& [least, most] =
        ranges.try_emplace(shard.split, shard.samples, shard.samples).first->second;
    least = std::min(least, shard.samples);
    most = std::max(most, shard.samples);
    if (most - least > 1) return true;
  }
  return false;
}

}  // namespace shard
