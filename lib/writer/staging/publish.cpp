#include "writer/staging/publish.h"

#include <algorithm>

#include "base/record.h"
#include "formats/common/text.h"
#include "formats/manifest/counts.h"
#include "io/record_file.h"
#include "writer/staging/staged_shard.h"

namespace shard {

template <>
struct RecordMembers<StagedRename> {
  static auto of(auto& arrival) {
    return std::tie(arrival.staged, arrival.is_rebalanced, arrival.name);
  }
};

namespace {

/// Names, each ended by a NUL. The file exists until all of them are gone.
constexpr std::string_view retired_list = "retired";
/// The arrivals. This file commits.
constexpr std::string_view journal_name = "journal";

using Journal = std::vector<StagedRename>;

/// A name at the dataset's top, or in one of its folders.
bool is_within(std::string_view name) {
  const auto is_uncompressed = [](std::string_view part) {
    return !part.empty() && !part.starts_with('.');
  };
  return is_uncompressed(name) && is_uncompressed(base_name(name)) &&
         std::ranges::count(name, '/') <= 1 && name[0] != '/';
}

/// The work folder is flat.
std::string staged_count_file(std::string name) {
  std::ranges::replace(name, '/', '+');
  return name;
}

void retire_old_dataset(const Path& folder, bool is_adopted) {
  const Path list = work_folder(folder) / retired_list;
  const std::optional<std::string> names = read_file(list, max_manifest_bytes);
  if (!names) return;
  const Path manifest = manifest_path(folder, is_adopted);
  remove_file(manifest);
  std::set<Path> subfolders;
  sync_folder(folder_of(manifest));
  for (std::string_view rest = *names; !rest.empty();) {
    const std::string_view name = rest.substr(0, rest.find('\0'));
    rest.remove_prefix(std::min(rest.size(), name.size() + 1));
    if (!is_within(name)) continue;
    if (name != base_name(name)) subfolders.insert(folder_of(folder / name));
    remove_file(folder / name);
    remove_file(hidden_folder(folder) / index_name(name));
    remove_file(hidden_folder(folder) / dali_name(name));
  }
  for (const Path& subfolder : subfolders) {
    if (file_type(subfolder) != FileType::folder) continue;
    list_folder(subfolder).empty() ? remove_file(subfolder) : sync_folder(subfolder);
  }
  sync_folder(hidden_folder(folder));
  sync_folder(folder);
  remove_file(list);
  sync_folder(work_folder(folder));
}

/// A file that is no longer staged was moved by an earlier attempt.
void move_in(const Path& staged, const Path& place) {
  if (rename_if_there(staged, place) || file_type(place) != FileType::missing) return;
  throw Error(ErrorKind::io, {.path = staged},
              "this staged file has vanished; delete the output folder, and pack again");
}

void commit(const StagingDir& work, const Manifest& manifest, const Journal& journal,
            const std::set<std::string>& retired) {
  std::string names;
  for (const std::string& name : retired) names += name + '\0';
  write_file(work.path() / retired_list, names);
  for (const auto& [name, content] : encode_count_files(manifest)) {
    write_file(work.path() / staged_count_file(name), content);
  }
  write_file(work.path() / manifest_name, encode_manifest(manifest));
  const Path draft = work.drafts() / journal_name;
  save_record(draft, to_record(journal));
  sync_folder(work.path());
  rename_file(draft, work.path() / journal_name);
}

Journal load_journal(const StagingDir& work) {
  const Path path = work.path() / journal_name;
  Journal journal;
  from_record(load_record(path).value(), journal);
  if (!std::ranges::all_of(journal, is_within, &StagedRename::staged) ||
      !std::ranges::all_of(journal, is_within, &StagedRename::name)) {
    throw DamagedRecord(path);
  }
  return journal;
}

/// Manifest out, old shards out, new shards in, manifest in. Safe to repeat.
void roll_forward(const StagingDir& work, const Manifest& manifest) {
  const Path& folder = work.dataset();
  const Path hidden = hidden_folder(folder);
  const Journal journal = load_journal(work);
  sync_folder(work.path());  // the journal must outlast the old dataset
  retire_old_dataset(folder, manifest.is_adopted);
  std::set<Path> folders{folder};
  for (const StagedRename& arrival : journal) folders.insert(folder_of(folder / arrival.name));
  for (const Path& place : folders) make_folder(place);
  for (const auto& [staged, is_rebalanced, name] : journal) {
    const Path own = work.folder_of(staged);
    const Path indexes = is_rebalanced ? rebalanced_folder(own) : own;
    move_in(indexes / index_name(staged), hidden / index_name(name));
    rename_if_there(indexes / dali_name(staged), hidden / dali_name(name));
    move_in(own / staged_name(staged), folder / name);
  }
  move_in(work.path() / skipped_name, hidden / skipped_name);
  for (const auto& [name, content] : encode_count_files(manifest)) {
    folders.insert(folder_of(folder / name));
    move_in(work.path() / staged_count_file(name), folder / name);
  }
  sync_folder(hidden);
  for (const Path& place : folders) sync_folder(place);
  rename_file(work.path() / manifest_name, manifest_path(folder, manifest.is_adopted));
}

void clear_up(const StagingDir& work) {
  sync_folder(work.dataset());
  sync_folder(hidden_folder(work.dataset()));
  work.discard(work.path());
}

}  // namespace

void publish(const StagingDir& work, const Manifest& manifest,
             const std::vector<StagedRename>& renames, const std::set<std::string>& retired) {
  commit(work, manifest, renames, retired);
  roll_forward(work, manifest);
  clear_up(work);
}

bool is_committed(const StagingDir& work) { return work.is_marked(journal_name); }

void complete_publication(const StagingDir& work) {
  work.empty_trash();
  if (!is_committed(work)) return;
  if (const std::optional<Manifest> manifest = load_manifest(work.path())) {
    roll_forward(work, *manifest);
  }
  clear_up(work);
}

}  // namespace shard
