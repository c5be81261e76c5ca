// Checks the named sources for likely mistakes, and lists their files and archive members.
#include "jobs/pack/source_listing.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/message.h"
#include "base/wording.h"
#include "dataset/dataset_files.h"
#include "dataset/split_names.h"
#include "source/archive/open_archives.h"
#include "source/files/file_names.h"
#include "source/files/walk.h"
#include "writer/staging/output_folder.h"

namespace shard {
namespace {

ListingRules make_rules(const SourceContext& context, const SourceListing::Options& options) {
  std::vector<Path> files{options.classes_file, options.selection.files_from};
  files.insert(files.end(), options.tables.files.begin(), options.tables.files.end());
  files.insert(files.end(), options.tables.coco_files.begin(), options.tables.coco_files.end());
  for (const auto& [split, list] : options.layout.split_lists) files.push_back(list);
  ListingRules rules{.filter = Filter(options.selection.include, options.selection.exclude),
                     .seeks_metadata = options.tables.files.empty(),
                     .opens_archives = options.archives.nested == Nested::open};
  if (!options.roles.is_idle())
    rules.arrange = std::bind_front(&FileRoles::arrange, &options.roles);
  for (const Path& file : files) {
    if (const auto found = file.empty() ? std::nullopt : find_in_sources(context.sources, file)) {
      rules.option_files.insert(*found);
    }
  }
  return rules;
}

/// If the source is itself a split, its classes would become splits, and mix with other sources'.
void require_above_splits(const Source& source) {
  if (source.archive || !is_split_name(real_path(source.root()).filename().native()) ||
      std::ranges::any_of(list_folder(source.root()), is_split_name)) {
    return;
  }
  throw_usage_error(source.root(),
                    message("this source is itself named like a split, but <splits dirs> uses the "
                            "folders inside a source as the splits. Use the folder above it as the "
                            "source. To pack only some of the splits, add <include>"));
}

/// The names of a dataset's classes and splits are in its manifest, which pack does not read.
void warn_of_datasets(const SourceContext& context, bool has_classes) {
  std::set<Path> seen;
  for (const Source& source : context.sources) {
    const Path& folder = source.folder->path();
    if (!seen.insert(folder).second || file_type(hidden_folder(folder)) != FileType::folder)
      continue;
    std::optional<Manifest> manifest;
    try {
      manifest = load_manifest(folder);
    } catch (const Error&) {
      continue;  // the shards may be all that is left of it
    }
    if (!manifest) continue;
    const auto is_source = [&](const ShardEntry& shard) { return shard.name == source.archive; };
    const auto is_other_split = [](const ShardEntry& shard) {
      return shard.split != default_split;
    };
    const bool loses_classes = !manifest->classes.empty() && !has_classes;
    if ((source.archive && std::ranges::none_of(manifest->shards, is_source)) ||
        (!loses_classes && std::ranges::none_of(manifest->shards, is_other_split))) {
      continue;
    }
    context.findings.add(Severity::warning, "dataset_as_source", {.path = folder},
                         fmt::format("this folder is already a dataset, and pack does not keep {}. "
                                     "Use `shardpack convert {}` instead",
                                     loses_classes ? "its class names or its splits" : "its splits",
                                     shell_word(folder.native())));
  }
}

/// A RAR or a part of a split archive is unlikely to be meant as a sample.
void require_no_closed_archive(const Path& path) {
  if (const std::optional<std::string> why = why_archive_is_closed(path.native()))
    throw_usage_error(path, message("{}. To store the file unopened, pass <archives keep>", *why));
}

}  // namespace

Sources open_named_sources(const PackOptions& options) {
  Sources sources = open_sources(options.sources);
  if (options.splits_from_dirs) std::ranges::for_each(sources, require_above_splits);
  for (const Path& path : options.sources) {
    if (options.archives.nested != Nested::keep && file_type(path) == FileType::file)
      require_no_closed_archive(path);
  }
  for (const auto& [tree, field] : options.tree_fields) {
    // Match the tree by its path, or else by its name alone.
    const Path name = (tree / "").parent_path();
    auto found = std::ranges::find(sources, real_path(tree),
                                   [](const Source& source) { return real_path(source.root()); });
    const auto has_name = [&](const Source& source) {
      return (source.root() / "").parent_path().filename() == name;
    };
    if (found == sources.end() && std::ranges::count_if(sources, has_name) == 1)
      found = std::ranges::find_if(sources, has_name);
    if (found == sources.end()) {
      throw_usage_error(tree, message("<field> refers to this folder, but it is not a source. Pass "
                                      "the folder as a separate source too"));
    }
    found->field = as_field(field).value();
  }
  const auto is_archive = [](const Source& source) { return source.archive.has_value(); };
  require_usage(options.archives.strip == 0 || std::ranges::any_of(sources, is_archive),
                "<strip> works only for sources that are archives. For a folder, use its subfolder "
                "as the source instead");
  return sources;
}

SourceListing::SourceListing(const SourceContext& context, const Options& options,
                             EngineSelector& engines)
    : context_(context),
      output_(options.output),
      rules_(make_rules(context, options)),
      listing_(context.job, rules_, context.scratch,
               context.job.memory_for(memory_share::plan_sort)) {
  warn_of_datasets(context, !options.classes_file.empty());
  context.job.begin_step("scanning");
  if (options.selection.files_from.empty()) {
    met_output_ = walk_sources(context.job, context.sources, options.output, listing_);
  } else {
    list_named_files(context.text(options.tables.encoding), context.sources,
                     options.selection.files_from, options.output, listing_);
  }
  const auto foreign = met_output_ ? ForeignFiles(output_).names() : std::vector<std::string>();
  if (!foreign.empty()) {
    throw_usage_error(options.output,
                      message("the output folder is inside a source and contains other files ({}), "
                              "which would not be packed. Choose an empty output folder",
                              listed(foreign, 3)));
  }
  archive::open_archives(
      {context.job, engines, options.archives, context.sources, context.containers, context.scratch,
       options.spool_folder, context.findings},
      listing_);
  archive::require_unchanged(context.sources, context.containers);
  if (const auto example = listing_.dominant_archive();
      example && options.archives.nested != Nested::keep) {
    const Path path = context.sources[example->source].locate(example->path);
    require_no_closed_archive(path);
    throw_usage_error(
        path, message("most of the input (by size) is archives such as this one. If they are "
                      "shards, use `shardpack convert`. To pack the files inside them, pass "
                      "<archives open>. To store them unopened, pass <archives keep>"));
  }
  options.roles.finish(context);
  for (const std::string& pattern : rules_.filter.unused()) {
    context.findings.add(Severity::warning, "unused_pattern", {},
                         fmt::format("no file or folder matches the pattern '{}'. Patterns are "
                                     "matched against paths relative to the source",
                                     pattern));
  }
}

bool SourceListing::leads_to_output(const Entry& folder) const {
  return met_output_ && contains(real_path(context_.sources[folder.source].locate(folder.path)),
                                 real_path(output_));
}

}  // namespace shard
