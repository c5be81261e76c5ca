// The pack job: in one process, or in three steps (plan, run, finish) on many nodes.
#include <shard/pack.h>

#include "base/message.h"
#include "base/wording.h"
#include "jobs/pack/loose_file_source.h"
#include "jobs/pack/source_listing.h"
#include "pipeline/interrupted_publication.h"
#include "pipeline/stored_options.h"
#include "pipeline/write_job.h"
#include "writer/remote/remote_staging.h"
#include "writer/staging/publish.h"

namespace shard {
namespace {

PackResult run_pack(const PackOptions& given, std::uint32_t parts, const Runtime& runtime) {
  const PackOptions options = resolve_defaults(given, Order::shuffle, ImageMode::check);
  validate(options);
  Job job(runtime);
  const auto source = [&](const PlanContext& context) {
    return std::make_unique<LooseFileSource>(context, options, given);
  };
  return run_write_job(job, options, open_named_sources(options),
                       {source, content_options(options), nullptr, parts});
}

std::optional<Manifest> published(const StagingDir& staging) {
  const bool has_work = staging.remote() != nullptr
                            ? staging.remote()->has(plan_object)
                            : file_type(staging.path()) != FileType::missing;
  return has_work ? std::nullopt : load_manifest(staging.dataset());
}

}  // namespace

PackResult pack(const PackOptions& options, const Runtime& runtime) {
  return run_pack(options, 0, runtime);
}

PackResult plan_parts(const PackOptions& options, std::uint32_t parts, const Runtime& runtime) {
  require_usage(parts >= 1 && parts <= Part::max_count, "<parts> must be from 1 to {}",
                with_commas(Part::max_count));
  return run_pack(options, parts, runtime);
}

PackResult run_part(const PartOptions& options, const Runtime& runtime) {
  Job job(runtime);
  StagingDir staging(options.output);
  const WriterLock lock = lock_planned_output(staging, false);
  try {
    return with_timings(job, write_part(job, staging, lock, options));
  } catch (const Error& error) {
    // If another process has finished the job, a late run finds no plan or loses its staging
    // folder.
    const bool is_refusal = error.kind() == ErrorKind::usage && staging.plan_folder();
    if (is_refusal || (!staging.is_sealed() && !published(staging))) throw;
    return with_timings(job, {.was_finished = true});
  }
}

PackResult finish_parts(const std::filesystem::path& output, const Runtime& runtime) {
  Job job(runtime);
  StagingDir staging(output);
  const WriterLock lock = lock_planned_output(staging, true);
  return InterruptedPublication(output).reported_by([&] {
    complete_publication(staging);
    const std::optional<Manifest> manifest = published(staging);
    return with_timings(job, manifest ? already_finished(*manifest) : publish_parts(job, staging));
  });
}

}  // namespace shard
