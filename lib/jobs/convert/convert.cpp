// The convert and repair jobs: the write pipeline, with shards as its source.
#include <shard/convert.h>

#include <algorithm>

#include "base/message.h"
#include "dataset/file_kind.h"
#include "jobs/convert/shard_lister.h"
#include "jobs/convert/shard_source.h"
#include "pipeline/output_format.h"
#include "pipeline/stored_options.h"
#include "pipeline/write_job.h"
#include "reader/locate/inspection.h"

namespace shard {
namespace {

/// The input shards, and the findings about the set as a whole, such as a missing shard.
struct InputShards {
  InputShards(const Job& job, const PackOptions& options, CorpusInputs corpus = CorpusInputs::none)
      : set(locate_shards(
            job, {options.sources.begin(), options.sources.end()}, {}, findings,
            {.scratch_folder = options.scratch.empty() ? temporary_folder() : options.scratch,
             .corpus = corpus})) {}

  FindingLog findings;
  ShardSet set;
};

/// The options on which the datasets of all the shards agree.
OptionMap common_options(const ShardSet& set) {
  const Manifest* last = set.shards.front().manifest.get();
  OptionMap common = last != nullptr ? last->options : OptionMap();
  for (const ShardFile& shard : set.shards) {
    if (shard.manifest.get() == last) continue;
    last = shard.manifest.get();
    if (last == nullptr) return {};
    std::erase_if(common, [&](const auto& option) {
      const auto found = last->options.find(option.first);
      return found == last->options.end() || found->second != option.second;
    });
  }
  return common;
}

OptionMap recorded_for(const ConvertOptions& options, const PackOptions& pack,
                       const ShardSet& set) {
  OptionMap recorded = content_options(pack);
  inherit_options(recorded, common_options(set), pack.images.mode);
  record_list(recorded, "fields", options.fields);
  record_list(recorded, "drop", options.dropped_fields);
  record_pairs(recorded, "rename", options.renamed_fields);
  if (options.rekey) recorded["rekey"] = true;
  if (!options.where.empty()) recorded["where"] = valid_utf8(options.where);
  return recorded;
}

bool concerns_loose_files(const PackOptions& pack) {
  const Selection& selection = pack.selection;
  return pack.labels_from_dirs || pack.splits_from_dirs || !pack.tables.files.empty() ||
         !pack.tables.coco_files.empty() || !selection.include.empty() ||
         !selection.exclude.empty() || !selection.files_from.empty() || selection.dedup ||
         !pack.tree_fields.empty() || !pack.compound_fields.empty() ||
         pack.same_stem != SameStem::refuse;
}

/// Options for loose files, and `--require csv`, say that each table in a folder is one sample.
CorpusInputs corpus_inputs_for(const PackOptions& pack) {
  const auto is_table_field = [](const std::string& field) {
    return file_kind("a." + field) == FileKind::table || field.ends_with(".gz");
  };
  return concerns_loose_files(pack) || std::ranges::any_of(pack.selection.require, is_table_field)
             ? CorpusInputs::files
             : CorpusInputs::files_and_folders;
}

PackResult pack_loose_files(const ConvertOptions& options, const Runtime& runtime) {
  if (!options.fields.empty() || !options.dropped_fields.empty() ||
      !options.renamed_fields.empty()) {
    throw_usage_error(
        options.pack.sources.front(),
        message("this input contains loose files, not shards. To choose or rename loose files, use "
                "`shardpack pack` with <include>, <exclude> or <field>"));
  }
  if (!options.where.empty() || !options.keys_file.empty()) {
    throw_usage_error(options.pack.sources.front(),
                      message("this input contains loose files, but <where> and <keys> select from "
                              "shards. Pack the files first, or use `shardpack pack` with "
                              "<files_from>"));
  }
  PackOptions loose = resolve_defaults(options.pack, Order::keep, ImageMode::trust);
  if (loose.order == Order::keep) loose.order = Order::name;
  if (is_download_table(loose.sources.front() / "00000.parquet")) {
    for (const char* glob : {"[0-9]*[0-9].parquet", "[0-9]*_stats.json"})
      loose.selection.exclude.emplace_back(glob);
  }
  return pack(loose, runtime);
}

PackResult rewrite(Job& job, const ConvertOptions& options, const InputShards& inputs,
                   bool salvages) {
  if (inputs.set.is_corpus()) require_no_error(inputs.findings);
  if (!salvages)
    require_no_error(inputs.findings, ". Run `shardpack repair` to save the intact samples");
  PackOptions pack = resolve_defaults(options.pack, Order::keep, ImageMode::trust);
  validate(pack);
  // No input shard may be inside the output folder, however the user specified the shard.
  for (const ShardFile& shard : inputs.set.shards) {
    if (!shard.pipe_copy) require_separate(pack.output, shard.path);
  }
  const ShardFile& first = inputs.set.shards.front();
  pack.sources = {first.pipe_copy ? "-" : first.path};
  const auto source = [&](const PlanContext& context) {
    forward_findings(inputs.findings, salvages, context);
    return make_shard_source(context, options, pack, inputs.set, salvages);
  };
  return run_write_job(job, pack, sources_of(inputs.set),
                       {source, recorded_for(options, pack, inputs.set)});
}

}  // namespace

PackResult convert(const ConvertOptions& options, const Runtime& runtime) {
  Job job(runtime);
  require_usage(options.keys_file != "-" || std::ranges::count(options.pack.sources, "-") == 0,
                "<keys> and the shards cannot both come from standard input. Put one in a file");
  const InputShards inputs(job, options.pack, corpus_inputs_for(options.pack));
  if (inputs.set.kind == InputKind::files) return pack_loose_files(options, runtime);
  if (concerns_loose_files(options.pack)) {
    throw_usage_error(
        options.pack.sources.front(),
        "this input contains shards or rows, so the options for folders, loose files and "
        "tables do not apply. Use `shardpack pack` if you need those options");
  }
  return rewrite(job, options, inputs, false);
}

PackResult repair(const RepairOptions& options, const Runtime& runtime) {
  Job job(runtime);
  ConvertOptions conversion;
  PackOptions& pack = conversion.pack;
  pack.sources.assign(options.inputs.begin(), options.inputs.end());
  pack.output = options.output;
  pack.overwrite = options.overwrite;
  pack.resume = options.resume;
  const InputShards inputs(job, pack);
  if (inputs.set.kind == InputKind::files || inputs.set.shards.empty()) {
    throw_usage_error(options.inputs.front(),
                      "this input contains no shards. Pass a dataset folder or shard files");
  }
  const ShardFile& first = inputs.set.shards.front();
  if (first.type.traits().is_writable)
    pack.target = options_for(first.type).value_or(options_for({first.type.format}).value());
  if (first.manifest) pack.target.raw = first.manifest->texts("raw");
  return rewrite(job, conversion, inputs, true);
}

}  // namespace shard
