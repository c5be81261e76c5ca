// Sets side files apart, leaves out what a named layout has no place for, and renames the rest.
#include "source/samples/named/file_roles.h"

#include <fmt/format.h>

#include "base/message.h"
#include "base/wording.h"
#include "dataset/split_names.h"
#include "formats/common/text.h"
#include "formats/media/kind.h"
#include "source/files/file_names.h"

namespace shard {
namespace {

bool is_on_disk(const Path& file) {
  return file == "-" || is_url(file) || file_type(file) != FileType::missing;
}

std::string as_ending(const Path& file) { return ("/" / file.lexically_normal()).native(); }

bool has_ending(std::string_view path, std::string_view ending) {
  return path.ends_with(ending) || path == ending.substr(1);
}

/// Whether the user would miss the file: a README is no loss, but labels in another format are.
bool is_worth_a_warning(std::string_view path) {
  const std::string field = split_name(path).field;
  return is_media_field(field) || (is_one_of(field, std::array{"xml", "json"}) &&
                                   ('/' + ascii_lower(path)).find("/labels/") != std::string::npos);
}

}  // namespace

std::string plain_split_name(std::string_view name) {
  if (name.starts_with("unlabeled")) return "unlabeled";
  return std::string(is_split_name(name) ? usual_split_name(split_kind(name)) : name);
}

std::string split_of_source(const Source& source, NamedLayout layout) {
  const std::string file = real_path(source.root()).filename();
  const std::string name(archive_stem(file).value_or(file));
  const bool names_split = layout == NamedLayout::librispeech ? !split_folder_in(name + '/').empty()
                                                              : is_split_name(name);
  return names_split ? plain_split_name(name) : "";
}

std::string_view split_folder_in(std::string_view folders) {
  while (!folders.empty()) {
    const std::string_view name = base_name(folders.substr(0, folders.size() - 1));
    if (split_mentioned_in(name) != SplitKind::none && is_valid_split(name)) break;
    if (name.starts_with("unlabeled") && is_valid_split(name)) break;
    folders.remove_suffix(name.size() + 1);
  }
  return folders;
}

FileRoles::FileRoles(const SourceOptions& options)
    : options_(options),
      named_(options.layout.name == NamedLayout::none ? nullptr : &describe(options.layout.name)),
      pairing_(with_layout_pairing(options.layout), named_ != nullptr && named_->drops_parents),
      own_pairing_(options.layout, false),
      table_patterns_({}, options.layout.folder_tables) {
  if (named_ != nullptr) {
    media_ = Filter({}, named_->media);
    other_media_ = Filter({}, named_->other_media);
    not_media_ = Filter({}, named_->not_media);
    annotations_ = Filter({}, named_->annotations);
    side_patterns_ = Filter({}, named_->side_files);
  }
  for (const auto& [split, file] : options.layout.split_lists) {
    if (!is_on_disk(file)) sought_.push_back(as_ending(file));
  }
}

bool FileRoles::is_idle() const {
  return named_ == nullptr && pairing_.empty() && sought_.empty() &&
         options_.layout.folder_tables.empty();
}

FileRoles::FileRole FileRoles::role_of(std::string_view path) const {
  if (table_patterns_.excludes(path)) return FileRole::folder_table;
  if (std::ranges::any_of(sought_, [&](const std::string& it) { return has_ending(path, it); }))
    return FileRole::side_file;
  if (named_ == nullptr) return FileRole::media;
  if (base_name(path) == "classes.txt" && side_patterns_.excludes(path)) return FileRole::side_file;
  // The user's own rules may add to the layout, as --pair-folder SegmentationClassAug=aug does.
  const PairingRules::PairedName own = own_pairing_.apply(path);
  if (!own.field.empty() || annotations_.excludes(path)) return FileRole::annotation;
  const std::string field = split_name(path).field;
  const bool is_wanted_kind = options_.layout.name == NamedLayout::librispeech
                                  ? is_recording_field(field)
                                  : is_image_field(field);
  if (own.fits_a_rule) return is_wanted_kind ? FileRole::media : FileRole::annotation;
  if (is_wanted_kind && media_.excludes(path) && !not_media_.excludes(path)) return FileRole::media;
  if (!pairing_.apply(path).field.empty()) return FileRole::annotation;
  if (is_wanted_kind && other_media_.excludes(path)) return FileRole::other_media;
  return side_patterns_.excludes(path) ? FileRole::side_file : FileRole::none;
}

void FileRoles::SeenFiles::add(const std::string& path, std::uint64_t files) {
  if (count == 0 || path < first) first = path;
  count += files;
}

std::string FileRoles::arrange(Entry& entry, bool is_included) {
  const FileRole role = role_of(entry.path);
  const bool is_of_sample = role <= FileRole::annotation;
  std::string name = is_of_sample ? pairing_.apply(entry.path).path : "";
  const std::scoped_lock lock(mutex_);
  if (role == FileRole::none) {
    if (is_included && is_worth_a_warning(entry.path)) strays_.add(entry.path);
    entry.kind = EntryKind::outside_layout;
  } else if (!is_of_sample && entry.kind == EntryKind::file) {
    (role == FileRole::side_file ? side_files_ : folder_tables_).push_back(entry);
    entry.kind = EntryKind::table;
  } else if (role == FileRole::annotation) {
    annotated_folders_.emplace(folders_of(name));
  } else if (named_ != nullptr && is_included) {
    SeenFiles& seen = role == FileRole::other_media ? seen_other_media_ : seen_media_;
    seen.add(entry.path);
    if (const std::string_view folder = split_folder_in(folders_of(name)); !folder.empty())
      seen.split_folders.emplace(folder);
  }
  return name;
}

bool FileRoles::is_stray(const Entry& entry) const {
  return seen_other_media_.count > 0 && role_of(entry.path) == FileRole::other_media;
}

void FileRoles::require_layout() const {
  const bool has_media = seen_media_.count > 0;
  const bool has_labels =
      named_->annotations.empty()
          ? !side_files_.empty() || !folder_tables_.empty() || !options_.tables.coco_files.empty()
          : !annotated_folders_.empty();
  if (has_media && has_labels) return;
  throw_usage_error(
      options_.sources.front(),
      message("<layout {}> found no {} here. It expects files such as {}. Pass the folder above "
              "all of them, or all of the archives. For archives in a folder, add <archives open>. "
              "For folders with other names, add <pair_folder>. Files that lie side by side need "
              "no layout",
              named_->name, has_media ? "annotations" : "samples", named_->example));
}

void FileRoles::finish(const SourceContext& context) {
  for (std::vector<Entry>* files : {&side_files_, &folder_tables_})
    std::ranges::sort(*files, {}, [](const Entry& it) { return std::tie(it.path, it.source); });
  for (const std::string& text : (named_ != nullptr ? own_pairing_ : pairing_).unused()) {
    context.findings.add(Severity::warning, "unused_pattern", {},
                         fmt::format("no file has the folder or suffix '{}', which --pair-folder "
                                     "or --suffix names",
                                     text));
  }
  if (named_ == nullptr) {
    for (const std::string& pattern : table_patterns_.unused()) {
      throw_usage_error(options_.sources.front(),
                        message("no file matches <folder_table {}>. Patterns are matched against "
                                "paths relative to the source",
                                shell_word(pattern)));
    }
    return;
  }
  if (seen_media_.count == 0) std::swap(seen_media_, seen_other_media_);
  if (seen_other_media_.count > 0) strays_.add(seen_other_media_.first, seen_other_media_.count);
  require_layout();
  if (strays_.count == 0) return;
  context.findings.add(
      Severity::warning, "outside_layout", {.path = strays_.first},
      fmt::format("--layout {} has no place for this file, so it is not packed ({} "
                  "in all). To add such files to their samples, pass --pair-folder "
                  "or --suffix with a field. To ignore them, pass --exclude",
                  named_->name, counted(strays_.count, "file")));
}

std::optional<Entry> FileRoles::find_named(const Path& file) const {
  if (is_on_disk(file)) return std::nullopt;
  std::vector<Entry> found;
  std::ranges::copy_if(side_files_, std::back_inserter(found),
                       [&](const Entry& entry) { return has_ending(entry.path, as_ending(file)); });
  if (found.size() == 1) return found.front();
  throw_usage_error(file, found.empty()
                              ? Message("there is no such file, on disk or inside the sources")
                              : message("both {} and {} in the sources end in this path. Give more "
                                        "of the path",
                                        found[0].path, found[1].path));
}

}  // namespace shard
