// Steps two and three, taken by processes other than the one that planned.
#include <fmt/format.h>
#include <shard/pack.h>

#include "base/format.h"
#include "pipeline/finish/finish.h"
#include "pipeline/plan/plan_store.h"
#include "pipeline/stored_options.h"
#include "pipeline/write/write.h"
#include "writer/staging/publish.h"

namespace shard {
namespace {

[[noreturn]] void refuse(const StagingDir& work, const std::string& why) {
  throw Error(ErrorKind::usage, {.path = work.dataset()}, why);
}

[[noreturn]] void refuse_unplanned(const StagingDir& work) {
  refuse(work, "it holds no plan; make one with `shardpack plan SRC... -o OUT --parts N`");
}

WriterLock join(const StagingDir& work) {
  if (file_type(hidden_folder(work.dataset())) != FileType::folder) refuse_unplanned(work);
  return WriterLock::shared(work.dataset());
}

Plan require_plan(const StagingDir& work) {
  std::optional<Plan> plan = load_plan(work);
  if (!plan) refuse_unplanned(work);
  if (plan->parts == 0) {
    refuse(work,
           "its work was begun by `shardpack pack`; go on with `pack --resume`, or share it out "
           "with `plan --resume --parts N`");
  }
  if (content_options(plan->options) != plan->recorded) {
    refuse(work,
           "its plan was made with other versions of the libraries that write this format, "
           "which could write other bytes; use those, or start again with --overwrite");
  }
  return std::move(*plan);
}

std::optional<Manifest> published(const StagingDir& work) {
  return file_type(work.path()) == FileType::missing ? load_manifest(work.dataset()) : std::nullopt;
}

Part choose_part(const StagingDir& work, const Plan& plan, const PartOptions& options) {
  if (options.count.value_or(plan.parts) != plan.parts || options.index >= plan.parts) {
    refuse(work, fmt::format("its plan has {}, so --part must be from 0/{} to {}/{}",
                             counted(plan.parts, "part"), plan.parts, plan.parts - 1, plan.parts));
  }
  return {options.index, plan.parts};
}

void remove_drafts(const StagingDir& work, const Plan& plan, Part part) {
  std::set<Path> own;
  for (std::size_t i = part.index; i < plan.shards.size(); i += part.count) {
    own.insert(work.folder_of(plan.shards[i].name).filename());
  }
  for (const std::string& name : list_folder(work.drafts())) {
    if (own.contains(DraftFolder::subject_of(name))) work.discard(work.drafts() / name);
  }
}

PackResult write_part(Job& job, const StagingDir& work, const WriterLock& lock,
                      const PartOptions& options) {
  const Plan plan = require_plan(work);
  const Part part = choose_part(work, plan, options);
  lock.enter_part(part.index, [&] { remove_drafts(work, plan, part); });
  PlanInputs plan_inputs;
  reopen_inputs(plan, plan_inputs);
  EngineSelector engines(job);
  const PackContext context{job, plan.options, plan_inputs.sources, plan_inputs.containers,
                            engines};
  Written written = write_shards(context, work, plan, part);
  PackResult result = sum_up(job, work, plan, part);
  result.kept_shards = written.kept_shards;
  result.io = std::move(written.io);
  return result;
}

}  // namespace

PackResult run_part(const PartOptions& options, const Runtime& runtime) {
  Job job(runtime);
  const StagingDir work(options.output);
  const WriterLock lock = join(work);
  try {
    return timed(job, write_part(job, work, lock, options));
  } catch (const Error& error) {
    // A late run finds no plan, or has the work taken from under it. Another did its share.
    const bool is_refusal = error.kind() == ErrorKind::usage && work.plan_folder();
    if (is_refusal || (!work.is_sealed() && !published(work))) throw;
    return timed(job, {.was_finished = true});
  }
}

PackResult finish_parts(const std::filesystem::path& output, const Runtime& runtime) {
  Job job(runtime);
  const StagingDir work(output);
  const WriterLock lock = join(work);
  lock.claim_finishing();
  complete_publication(work);
  if (const std::optional<Manifest> manifest = published(work)) {
    return timed(job, found_finished(*manifest));
  }
  return timed(job, finish(job, work, require_plan(work)));
}

}  // namespace shard
