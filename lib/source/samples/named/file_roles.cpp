// Sets side files apart, leaves out what a named layout has no place for, and renames the rest.
#include "source/samples/named/file_roles.h"

#include <fmt/format.h>

#include "base/message.h"
#include "base/wording.h"
#include "dataset/split_names.h"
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

}  // namespace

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
      pairing_(options.layout, named_ != nullptr && named_->drops_parents),
      table_patterns_({}, options.layout.folder_tables) {
  if (named_ != nullptr) {
    media_ = Filter({}, named_->media);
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
  if (base_name(path) != "classes.txt" && annotations_.excludes(path)) return FileRole::annotation;
  const std::string field = split_name(path).field;
  const bool is_wanted_kind = options_.layout.name == NamedLayout::librispeech
                                  ? is_recording_field(field)
                                  : is_image_field(field);
  if (is_wanted_kind && media_.excludes(path)) return FileRole::media;
  // The user's own rules may add to the layout, as --pair-folder SegmentationClassAug=aug does.
  if (!pairing_.apply(path).field.empty()) return FileRole::annotation;
  return side_patterns_.excludes(path) ? FileRole::side_file : FileRole::none;
}

std::string FileRoles::arrange(Entry& entry, bool is_included) {
  const FileRole role = role_of(entry.path);
  const bool is_of_sample = role == FileRole::media || role == FileRole::annotation;
  std::string name = is_of_sample ? pairing_.apply(entry.path).path : "";
  const std::scoped_lock lock(mutex_);
  if (role == FileRole::none) {
    if (is_included && is_media_field(split_name(entry.path).field) &&
        (stray_media_++ == 0 || entry.path < first_stray_)) {
      first_stray_ = entry.path;
    }
    entry.kind = EntryKind::outside_layout;
  } else if (!is_of_sample && entry.kind == EntryKind::file) {
    (role == FileRole::side_file ? side_files_ : folder_tables_).push_back(entry);
    entry.kind = EntryKind::table;
  } else if (role == FileRole::annotation) {
    annotated_folders_.emplace(folders_of(name));
  } else if (named_ != nullptr && is_included) {
    has_media_ = true;
    if (const std::string_view folder = split_folder_in(folders_of(name)); !folder.empty())
      split_folders_.emplace(folder);
  }
  return name;
}

void FileRoles::finish(const SourceContext& context) {
  for (std::vector<Entry>* files : {&side_files_, &folder_tables_})
    std::ranges::sort(*files, {}, [](const Entry& it) { return std::tie(it.path, it.source); });
  if (named_ == nullptr) {
    for (const std::string& pattern : table_patterns_.unused()) {
      throw_usage_error(options_.sources.front(),
                        message("no file matches <folder_table {}>. Patterns are matched against "
                                "paths relative to the source",
                                shell_word(pattern)));
    }
    return;
  }
  const bool has_labels =
      named_->annotations.empty()
          ? !side_files_.empty() || !folder_tables_.empty() || !options_.tables.coco_files.empty()
          : !annotated_folders_.empty();
  if (!has_media_ || !has_labels) {
    throw_usage_error(
        options_.sources.front(),
        message(
            "<layout {}> found no {} here. It expects files such as {}. Pass the folder above "
            "all of them, or all of the archives. For archives in a folder, add <archives open>",
            named_->name, has_media_ ? "annotations" : "samples", named_->example));
  }
  if (stray_media_ == 0) return;
  context.findings.add(
      Severity::warning, "outside_layout", {.path = first_stray_},
      fmt::format("--layout {} has no place for this file, so it is not packed ({} "
                  "in all). To add such files to their samples, pass --pair-folder "
                  "or --suffix with a field. To ignore them, pass --exclude",
                  named_->name, counted(stray_media_, "media file")));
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
