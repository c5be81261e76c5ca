#include <fmt/core.h>
#include <shard/pack.h>

#include "core/words.h"
#include "dataset/output.h"
#include "pack/finish.h"
#include "pack/inputs.h"
#include "pack/options.h"
#include "pack/write.h"

namespace shard {
namespace {

/// The plan's scratch file closes on return. On NFS, an open one would pin the work folder.
Manifest stage(const PackContext& context, PackResult& result) {
  const Plan plan = make_plan(context);
  result.pairings = plan.pairings;
  result.suggestions = plan.suggestions;
  if (context.options.dry_run) return foresee(context, plan);

  Written written = write_shards(context, plan);

  result.images = written.images;
  result.io = std::move(written.io);
  return finish_shards(context, plan, std::move(written.shards));
}

void warn_of_strays(const PackContext& context) {
  std::vector<std::string> strays = context.beside_output.names();
  std::erase_if(strays, [](const std::string& name) { return !name.ends_with(".tar"); });
  if (strays.empty()) return;
  context.findings.add(Severity::warning, "stray_shard", {.path = context.options.output},
                       fmt::format("it also holds {}, which a reader of *.tar would take for part "
                                   "of the dataset; move such files away",
                                   listed(strays)));
}

}  // namespace

PackResult pack(const PackOptions& options, const Runtime& runtime) {
  validate(options);
  Job job(runtime);
  const Sources sources = open_named_sources(options);
  require_usable_output(options.output, options.sources, options.overwrite);
  std::optional<Output> output;
  if (!options.dry_run) output.emplace(options.output, options.overwrite);

  const Path work = output ? output->work() : temporary_folder();
  const Path scratch = options.scratch.empty() ? work : options.scratch;
  SkipLog skips(job, scratch);
  FindingLog findings;
  Containers containers;
  Engines engines(job);
  const ForeignFiles beside_output(options.output);
  const PackContext context{job,           options, sources, containers, engines,
                            beside_output, work,    scratch, skips,      findings};
  PackResult result;
  const Manifest manifest = stage(context, result);
  job.checkpoint();
  if (output) output->publish(manifest);
  result.dataset = describe(manifest);
  warn_of_strays(context);
  result.first_skipped = skips.examples();
  result.litter = skips.litter();
  result.excluded = skips.excluded();
  result.findings = findings.findings();
  result.seconds = job.seconds();
  return result;
}

}  // namespace shard
