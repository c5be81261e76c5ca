// The attach job: rewrites the shards whose samples gain a member.
#include <shard/edit.h>

#include <algorithm>

#include "base/message.h"
#include "jobs/convert/shard_lister.h"
#include "jobs/edit/attachment_source.h"
#include "jobs/pack/source_listing.h"
#include "pipeline/interrupted_publication.h"

namespace shard {
namespace {

/// The options by which pack's stages read the files and the tables.
PackOptions input_options(const AttachOptions& options) {
  const TableOptions& tables = options.tables;
  require_usage(!options.sources.empty() || !tables.files.empty(),
                "nothing to attach was given. Pass a folder of files, or <table FILE> with <column "
                "NAME=FIELD>");
  require_usage(tables.files.empty() == tables.columns.empty(),
                "<table> and <column NAME=FIELD> need each other. The second says which columns to "
                "attach, as in <column caption=txt>");
  require_usage(tables.coco_files.empty(), "COCO files cannot be attached. Pack them with <coco>");
  PackOptions inputs{.sources = options.sources,
                     .output = options.dataset,
                     .selection = {options.include, options.exclude},
                     .tables = tables,
                     .archives = options.archives,
                     .compound_fields = options.compound_fields,
                     .tree_fields = options.tree_fields,
                     .layout = {.suffixes = options.suffixes}};
  // pack would put the other columns into `json`, which --replace would then overwrite.
  const auto is_for_others = [](const auto& column) { return column.first == "*"; };
  if (!tables.columns.empty() && std::ranges::none_of(tables.columns, is_for_others))
    inputs.tables.columns.emplace_back("*", "-");
  PackOptions checked = resolve_defaults(inputs, Order::keep, ImageMode::trust);
  checked.sources.push_back(options.dataset);
  validate(checked);
  return inputs;
}

AttachResult attach_to_locked(Job& job, const AttachOptions& options, const PackOptions& inputs,
                              const InterruptedPublication& interrupted) {
  const Sources own = options.sources.empty() ? Sources() : open_named_sources(inputs);
  LockedDataset dataset(job, options.dataset, options.dry_run);
  FindingLog findings;
  findings.add(dataset.findings());
  if (interrupted.is_completed()) findings.add(interrupted.warning());
  PackOptions writing = dataset.options_for_rewriting(0);
  writing.scratch = options.scratch;
  writing.resume = options.resume;
  writing.dry_run = options.dry_run;
  writing.archives.max_expansion = options.archives.max_expansion;
  const PackOptions typed = writing;
  if (options.validate && !own.empty()) {
    writing.images.mode = ImageMode::check;
    writing.media.mode = MediaMode::check;
  }
  Sources all = own;
  std::ranges::move(sources_of(dataset.set()), std::back_inserter(all));
  BaseDataset base{.manifest = dataset.manifest(),
                   .kept_fields = dataset.manifest().fields,
                   .change = BaseChange::adds_members,
                   .may_repeat = options.resume || interrupted.is_completed()};
  AttachResult result;
  const AttachInputs request{options, inputs, own};
  const auto source = [&](const PlanContext& context) {
    return std::make_unique<AttachmentSource>(context, request, dataset, base, result);
  };
  static_cast<PackResult&>(result) = run_write_job(
      job, writing, std::move(all),
      {.make_source = source, .base = &base, .findings = findings.findings(), .typed = &typed},
      dataset.output());
  if (result.was_finished) result.replaced_members = result.rewritten_shards = 0;
  return result;
}

}  // namespace

AttachResult attach(const AttachOptions& options, const Runtime& runtime) {
  Job job(runtime);
  const PackOptions inputs = input_options(options);
  for (const Path& source : options.sources) require_separate(options.dataset, source);
  const InterruptedPublication interrupted(options.dataset);
  return interrupted.reported_by(
      [&] { return attach_to_locked(job, options, inputs, interrupted); });
}

}  // namespace shard
