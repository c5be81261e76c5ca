#include <fmt/core.h>
#include <shard/pack.h>

#include "core/words.h"
#include "dataset/output.h"
#include "pack/finish.h"
#include "pack/options.h"
#include "pack/write.h"

namespace shard {
namespace {

/// The plan's scratch file closes on return. On NFS, an open one would pin the work folder.
Manifest stage(const PackContext& context, PackResult& result) {
  Engines engines(context.job);
  const Plan plan = make_plan(context);

  Written written = write_shards(context, engines, plan);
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
  const Sources sources = open_sources(options.sources);
  require_usable_output(options.output, options.sources, options.overwrite);
  std::optional<Output> output;
  if (!options.dry_run) output.emplace(options.output, options.overwrite);

  const Path work = output ? output->work() : temporary_folder();
  SkipLog skips(job, work);
  FindingLog findings;
  const ForeignFiles beside_output(options.output);
  const PackContext context{job, options, sources, beside_output, work, skips, findings};
  PackResult result;
  if (output) {
    const Manifest manifest = stage(context, result);
    job.checkpoint();
    output->publish(manifest);
    result.dataset = describe(manifest);
  } else {
    result.dataset = describe(foresee(context, make_plan(context)));
  }
  warn_of_strays(context);
  result.first_skipped = skips.examples();
  result.litter = skips.litter();
  result.findings = findings.findings();
  result.seconds = job.seconds();
  return result;
}

}  // namespace shard
