#include "dataset/publish.h"

#include <cerrno>

#include "formats/common/text.h"

namespace shard {
namespace {

/// Names, each ended by a NUL. The file exists until all of them are gone.
constexpr std::string_view retired_list = "retired";

void retire_old_dataset(const Path& folder) {
  const Path list = work_folder(folder) / retired_list;
  const std::optional<std::string> names = read_file(list, max_manifest_bytes);
  if (!names) return;
  remove_file(folder / manifest_name);
  sync_folder(folder);
  for (std::string_view rest = *names; !rest.empty();) {
    const std::string_view name = rest.substr(0, rest.find('\0'));
    rest.remove_prefix(std::min(rest.size(), name.size() + 1));
    if (name.empty() || name != base_name(name) || name.starts_with('.')) continue;
    remove_file(folder / name);
    remove_file(hidden_folder(folder) / index_name(name));
    remove_file(hidden_folder(folder) / dali_name(name));
  }
  sync_folder(hidden_folder(folder));
  sync_folder(folder);
  remove_file(list);
  sync_folder(work_folder(folder));
}

/// A file that is no longer staged was moved by an earlier attempt.
void move_in(const Path& staged, const Path& place) {
  if (file_type(staged) != FileType::missing) {
    rename_file(staged, place);
  } else if (file_type(place) == FileType::missing) {
    throw Error(ErrorKind::io, {.path = staged},
                "this staged file has vanished; delete its folder, and pack again");
  }
}

}  // namespace

void commit_dataset(const Path& folder, const Manifest& manifest,
                    const std::set<std::string>& retired) {
  const Path work = work_folder(folder);
  std::string names;
  for (const std::string& name : retired) names += name + '\0';
  write_file(work / retired_list, names);
  for (const std::string_view name : count_file_names) {
    write_file(work / name, encode_count_file(name, manifest));
  }
  const Path draft = work / "manifest.draft";
  write_file(draft, encode_manifest(manifest));
  sync_folder(work);
  rename_file(draft, work / manifest_name);
  sync_folder(work);
}

bool is_committed(const Path& folder) {
  return file_type(work_folder(folder) / manifest_name) == FileType::file;
}

void roll_forward(const Path& folder) {
  const Path work = work_folder(folder);
  const Path hidden = hidden_folder(folder);
  const std::optional<Manifest> manifest = load_manifest(work);
  if (!manifest) throw io_error(work / manifest_name, "open it", ENOENT);

  retire_old_dataset(folder);
  for (const ShardEntry& shard : manifest->shards) {
    move_in(work / index_name(shard.name), hidden / index_name(shard.name));
    move_in(work / dali_name(shard.name), hidden / dali_name(shard.name));
    move_in(work / staged_name(shard.name), folder / shard.name);
  }
  move_in(work / skipped_name, hidden / skipped_name);
  for (const std::string_view name : count_file_names) move_in(work / name, folder / name);
  sync_folder(hidden);
  sync_folder(folder);
  rename_file(work / manifest_name, folder / manifest_name);
  sync_folder(folder);
  discard_work(folder);
}

void discard_work(const Path& folder) {
  const Path work = work_folder(folder);
  std::error_code error;
  // A link in the work folder's place is removed, not followed.
  std::filesystem::remove_all(work, error);
  if (error) throw io_error(work, "remove the folder", error.value());
}

}  // namespace shard
