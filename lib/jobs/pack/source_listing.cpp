#include "jobs/pack/source_listing.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/format.h"
#include "dataset/split_names.h"
#include "formats/common/text.h"
#include "pipeline/options.h"
#include "source/archive/open_archives.h"
#include "source/files/file_list.h"
#include "source/files/file_names.h"
#include "source/files/walk.h"

namespace shard {
namespace {

ListingRules make_rules(const PlanContext& context) {
  const PackOptions& options = context.options;
  std::vector<Path> files{options.classes_file, options.selection.files_from};
  files.insert(files.end(), options.tables.files.begin(), options.tables.files.end());
  files.insert(files.end(), options.tables.coco_files.begin(), options.tables.coco_files.end());
  ListingRules rules{.filter = Filter(options.selection.include, options.selection.exclude),
                     .seeks_metadata = options.tables.files.empty(),
                     .opens_archives = options.archives.nested == Nested::open};
  for (const Path& file : files) {
    if (const auto place = file.empty() ? std::nullopt : place_in_sources(context.sources, file)) {
      rules.option_files.insert(*place);
    }
  }
  return rules;
}

/// Its classes would become splits, and mix with those of the other sources.
void require_above_splits(const Source& source) {
  if (source.archive || !is_split_name(real_path(source.root()).filename().native()) ||
      std::ranges::any_of(list_folder(source.root()), is_split_name)) {
    return;
  }
  throw Error(
      ErrorKind::usage, {.path = source.root()},
      "it is itself named like a split, while --splits dirs takes the folders in a source; name "
      "the folder above it, with --include to choose among its folders");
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

void warn_of_held_out_folders(const PlanContext& context, const Filter& filter) {
  const PackOptions& options = context.options;
  if (options.splits_from_dirs || options.split != default_split ||
      !options.selection.include.empty() || !options.selection.files_from.empty()) {
    return;
  }
  for (const Source& source : context.sources) {
    if (const std::optional<Path> folder = held_out_folder(source, filter)) {
      context.findings.add(Severity::warning, "held_out_folder", {.path = *folder},
                           "its name says that it is held out, yet its samples go to the split "
                           "train; pass --split NAME, or --splits dirs for the folder above it");
    }
  }
}

/// Named alone, such a file is hardly meant as a payload.
void require_no_closed_archive(const Path& path) {
  const std::string ending = ascii_lower(extension_of(path.filename().native()));
  const bool is_part = (parse_unsigned(ending) || ending.starts_with("part") ||
                        (ending.size() == 2 && ending[0] == 'a')) &&
                       archive_stem(path.stem().native());
  if ((!is_part && ending != "rar" && ending != "z01") || file_type(path) != FileType::file) return;
  throw Error(ErrorKind::usage, {.path = path},
              "RAR and split archives cannot be read; join the parts or extract it, or pass "
              "--archives keep to pack it as it is");
}

}  // namespace

Sources open_named_sources(const PackOptions& options) {
  Sources sources = open_sources(options.sources);
  if (options.splits_from_dirs) std::ranges::for_each(sources, require_above_splits);
  if (options.archives.nested != Nested::keep)
    std::ranges::for_each(options.sources, require_no_closed_archive);
  for (const auto& [tree, field] : options.tree_fields) {
    // By its path, or else by its name alone.
    const Path name = (tree / "").parent_path();
    auto found = std::ranges::find(sources, real_path(tree),
                                   [](const Source& source) { return real_path(source.root()); });
    const auto has_name = [&](const Source& source) {
      return (source.root() / "").parent_path().filename() == name;
    };
    if (found == sources.end() && std::ranges::count_if(sources, has_name) == 1)
      found = std::ranges::find_if(sources, has_name);
    if (found == sources.end()) {
      throw Error(ErrorKind::usage, {.path = tree},
                  "--field names a tree that is no source; give it as a source of its own too");
    }
    found->field = as_field(field).value();
  }
  const auto is_archive = [](const Source& source) { return source.archive.has_value(); };
  if (options.archives.strip > 0 && std::ranges::none_of(sources, is_archive)) {
    throw Error(ErrorKind::usage, {},
                "--strip is for sources that are archives; in a folder, name the one below");
  }
  return sources;
}

TextContext text_context(const PlanContext& context) {
  return {context.job, context.scratch, context.findings, context.options.tables.encoding};
}

std::optional<std::pair<std::uint32_t, std::string>> place_in_sources(const Sources& sources,
                                                                      const Path& file) {
  const Path real = real_path(folder_of(file)) / file.filename();
  for (std::uint32_t number = 0; number < sources.size(); ++number) {
    if (sources[number].archive) continue;
    const Path root = real_path(sources[number].root());
    if (contains(root, real)) return std::pair(number, real.lexically_relative(root).native());
  }
  return std::nullopt;
}

SourceListing::SourceListing(const PlanContext& context, std::size_t memory_bytes)
    : context_(context),
      rules_(make_rules(context)),
      listing_(context.job, rules_, context.scratch, memory_bytes) {
  const PackOptions& options = context.options;
  warn_of_held_out_folders(context, rules_.filter);
  context.job.begin_step("scanning");
  if (options.selection.files_from.empty()) {
    met_output_ = walk_sources(context.job, context.sources, options.output, listing_);
  } else {
    list_named_files(text_context(context), context.sources, options.selection.files_from,
                     options.output, listing_);
  }
  if (met_output_ && !context.beside_output.names().empty()) {
    throw Error(ErrorKind::usage, {.path = options.output},
                fmt::format("the output lies in a source and is not packed, yet it holds {}; "
                            "choose an empty folder",
                            listed(context.beside_output.names(), 3)));
  }
  archive::open_archives(
      {context.job, context.engines, options.archives, context.sources, context.containers,
       context.scratch, context.spool_folder, context.findings},
      listing_);
  archive::require_unchanged(context.sources, context.containers);
  require_word_on_archives();
  for (const std::string& pattern : rules_.filter.unused()) {
    context.findings.add(
        Severity::warning, "unused_pattern", {},
        fmt::format("nothing matches '{}'; patterns are for paths below the source", pattern));
  }
}

void SourceListing::require_word_on_archives() const {
  const std::optional<Entry> example = listing_.dominant_archive();
  if (!example || context_.options.archives.nested != Nested::ask) return;
  throw Error(ErrorKind::usage, {.path = context_.sources[example->source].locate(example->path)},
              "archives such as this one are most of the sources' bytes; pass --archives open to "
              "pack the files in them, or --archives keep to pack them as they are");
}

bool SourceListing::leads_to_output(const Entry& folder) const {
  return met_output_ && contains(real_path(context_.sources[folder.source].locate(folder.path)),
                                 real_path(context_.options.output));
}

}  // namespace shard
