// Recognises and clears an earlier export, and routes links through the dataset's hidden folder.
#include "jobs/export/export_folder.h"

#include <unistd.h>

#include <algorithm>

#include "base/message.h"

namespace shard {
namespace {

constexpr std::string_view export_mark_name = ".shardpack-export";

/// Deletes the links and the side files that go with them. What the user has added stays.
void remove_exported_files(const Path& folder) {
  std::error_code ignored;
  for (const std::string& name : list_folder(folder)) {
    const Path path = folder / name;
    if (std::filesystem::is_symlink(path, ignored)) {
      if (name.ends_with(".tar") || name == ".info.json") remove_file(path);
    } else if (file_type(path) == FileType::folder) {
      remove_exported_files(path);
    } else if (name.ends_with(".tar.idx") || name == "input_cfg.yaml" || name == ".info.json" ||
               (name.starts_with("manifest_") && name.ends_with(".json"))) {
      remove_file(path);
    }
  }
}

}  // namespace

ExportFolder::ExportFolder(const Path& folder, std::string_view trainer, const Catalog& catalog)
    : mark_(std::string(trainer) + '\n'), catalog_(catalog) {
  require_usage(!folder.empty(), "no output folder was given. Set it with -o DIR");
  require_local_path(folder);
  folder_ = real_path(folder);
  for (const Path& dataset :
       {catalog.folder(), shard_folder(catalog.folder(), catalog.manifest())}) {
    if (!contains(real_path(dataset), folder_)) continue;
    throw_usage_error(folder,
                      "the export must not be inside the dataset, where other readers would take "
                      "its files for shards. Choose another folder");
  }
  const FileType type = file_type(folder_);
  if (type == FileType::missing ||
      (type == FileType::folder &&
       (list_folder(folder_).empty() || read_file(folder_ / export_mark_name, 1024) == mark_))) {
    return;
  }
  throw_usage_error(folder, message("this is neither an empty folder nor an earlier export for {}. "
                                    "Choose a new folder",
                                    trainer));
}

void ExportFolder::begin(FindingLog& findings) {
  const Path hidden = real_path(hidden_folder(catalog_.folder()));
  if (access(hidden.c_str(), W_OK) == 0) {
    // Named after this version, so that exporting again does not revive a stale export.
    std::uint64_t version = catalog_.identity();
    for (const ShardEntry& shard : catalog_.manifest().shards)
      version = hash64(shard.name + ' ' + shard.split, version);
    guard_ = hidden / exports_folder({}).filename() / fmt::format("{:016x}", version);
  } else {
    findings.add(
        Severity::warning, "unguarded_export", {.path = catalog_.folder()},
        "this dataset's .shardpack folder is missing or not writable, so the export cannot "
        "be made to fail when the dataset changes. If its owner edits it, export again, "
        "or the trainer will miss samples");
  }
  make_folder(folder_);
  write_file(folder_ / export_mark_name, mark_);
  remove_exported_files(folder_);
  if (guard_.empty()) return;
  make_folder(guard_);
  // Copying tools drop empty folders.
  write_file(guard_ / "README", "Exports link through this folder. An edit deletes it.\n");
}

File ExportFolder::create(std::string_view name) const {
  make_folder(folder_of(path_of(name)));
  return File::create(path_of(name));
}

void ExportFolder::write(std::string_view name, std::string_view content) const {
  const File file = create(name);
  file.write(0, as_bytes(content));
  file.sync();
}

bool ExportFolder::write_once(std::string_view name, std::string_view content) const {
  if (file_status(path_of(name)).stamp.size > 0) return false;
  write(name, content);
  return true;
}

void ExportFolder::write_expiring(std::string_view name, std::string_view content) const {
  if (guard_.empty()) return write(name, content);
  // Other exports of this version use the same file, and may be reading it.
  const Path draft = guard_ / unique_name();
  write_file(draft, content);
  rename_file(draft, guard_ / base_name(name));
  link(name, guard_ / base_name(name));
}

void ExportFolder::link_shard(std::string_view name, std::size_t shard) const {
  const ShardFile file = catalog_.shard(shard);
  if (require_present(file).size != file.recorded->bytes) {
    throw Error(ErrorKind::data, file.at(),
                "the shard does not have the size that the manifest records. Run shardcheck on the "
                "dataset");
  }
  const Path target = real_path(folder_of(file.path)) / file.path.filename();
  link(name, guard_.empty() ? target : guard_ / target.lexically_relative(guard_));
}

void ExportFolder::link(std::string_view name, const Path& target) const {
  std::error_code error;
  std::filesystem::create_symlink(target, path_of(name), error);
  if (error) throw io_error(path_of(name), "create a symbolic link", error.value());
}

void ExportFolder::finish() const {
  if (!catalog_.has_changed()) return sync_folder(folder_);
  remove_exported_files(folder_);
  throw DatasetChangedError(catalog_.folder());
}

}  // namespace shard
