// Checks the named sources for likely mistakes, and lists their files and archive members.
#include "jobs/pack/source_listing.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/message.h"
#include "base/wording.h"
#include "dataset/split_names.h"
#include "formats/common/text.h"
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
  ListingRules rules{.filter = Filter(options.selection.include, options.selection.exclude),
                     .seeks_metadata = options.tables.files.empty(),
                     .opens_archives = options.archives.nested == Nested::open};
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
  throw_usage_error(
      source.root(),
      message("it is itself named like a split, while <splits dirs> takes the folders in a source; "
              "name the folder above it, with <include> to choose among its folders"));
}

/// The source itself, or a folder at its top, if its name says that it is not for training.
std::optional<Path> held_out_folder(const Source& source, const Filter& filter) {
  if (source.archive || !source.only.empty()) return std::nullopt;
  if (is_held_out_split(real_path(source.root()).filename().native())) return source.root();
  for (const char* name : {"val", "valid", "validation", "test"}) {
    if (!filter.excludes(name) && file_type(source.locate(name)) == FileType::folder)
      return source.locate(name);
  }
  return std::nullopt;
}

void warn_of_held_out_folders(const SourceContext& context, const Filter& filter) {
  for (const Source& source : context.sources) {
    if (const std::optional<Path> folder = held_out_folder(source, filter)) {
      context.findings.add(Severity::warning, "held_out_folder", {.path = *folder},
                           "its name says that it is held out, yet its samples go to the split "
                           "train; pass --split NAME, or --splits dirs for the folder above it");
    }
  }
}

/// A RAR or a part of a split archive that is named as a source is hardly meant as a payload.
void require_no_closed_archive(const Path& path) {
  const std::string ending = ascii_lower(extension_of(path.filename().native()));
  const bool is_part = (parse_unsigned(ending) || ending.starts_with("part") ||
                        (ending.size() == 2 && ending[0] == 'a')) &&
                       archive_stem(path.stem().native());
  if ((!is_part && ending != "rar" && ending != "z01") || file_type(path) != FileType::file) return;
  throw_usage_error(path, message("RAR and split archives cannot be read; join the parts or "
                                  "extract it, or pass <archives keep> to pack it as it is"));
}

}  // namespace

Sources open_named_sources(const PackOptions& options) {
  Sources sources = open_sources(options.sources);
  if (options.splits_from_dirs) std::ranges::for_each(sources, require_above_splits);
  if (options.archives.nested != Nested::keep)
    std::ranges::for_each(options.sources, require_no_closed_archive);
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
      throw_usage_error(
          tree,
          message("<field> names a tree that is no source; give it as a source of its own too"));
    }
    found->field = as_field(field).value();
  }
  const auto is_archive = [](const Source& source) { return source.archive.has_value(); };
  require_usage(options.archives.strip == 0 || std::ranges::any_of(sources, is_archive),
                "<strip> is for sources that are archives; in a folder, name the one below");
  return sources;
}

SourceListing::SourceListing(const SourceContext& context, const Options& options,
                             EngineSelector& engines)
    : context_(context),
      output_(options.output),
      rules_(make_rules(context, options)),
      listing_(context.job, rules_, context.scratch,
               context.job.memory_for(memory_share::plan_sort)) {
  if (options.is_all_training && options.selection.include.empty() &&
      options.selection.files_from.empty()) {
    warn_of_held_out_folders(context, rules_.filter);
  }
  context.job.begin_step("scanning");
  if (options.selection.files_from.empty()) {
    met_output_ = walk_sources(context.job, context.sources, options.output, listing_);
  } else {
    list_named_files(context.text(options.tables.encoding), context.sources,
                     options.selection.files_from, options.output, listing_);
  }
  const auto foreign = met_output_ ? ForeignFiles(output_).names() : std::vector<std::string>();
  if (!foreign.empty()) {
    throw_usage_error(options.output, message("the output lies in a source and is not packed, yet "
                                              "it holds {}; choose an empty folder",
                                              listed(foreign, 3)));
  }
  archive::open_archives(
      {context.job, engines, options.archives, context.sources, context.containers, context.scratch,
       options.spool_folder, context.findings},
      listing_);
  archive::require_unchanged(context.sources, context.containers);
  if (const auto example = listing_.dominant_archive();
      example && options.archives.nested == Nested::ask) {
    throw_usage_error(
        context.sources[example->source].locate(example->path),
        message("archives such as this one are most of the sources' bytes; pass <archives open> to "
                "pack the files in them, or <archives keep> to pack them as they are"));
  }
  for (const std::string& pattern : rules_.filter.unused()) {
    context.findings.add(
        Severity::warning, "unused_pattern", {},
        fmt::format("nothing matches '{}'; patterns are for paths below the source", pattern));
  }
}

bool SourceListing::leads_to_output(const Entry& folder) const {
  return met_output_ && contains(real_path(context_.sources[folder.source].locate(folder.path)),
                                 real_path(output_));
}

}  // namespace shard
