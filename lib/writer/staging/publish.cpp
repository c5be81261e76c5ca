// The publish journal: committing it, and rolling it forward.
#include "writer/staging/publish.h"

#include <algorithm>

#include "formats/common/text.h"
#include "formats/manifest/counts.h"
#include "io/record_file.h"
#include "writer/remote/remote_publish.h"
#include "writer/staging/staged_shard.h"

namespace shard {

namespace {

/// Names, each ended by a NUL. The file exists until all of them are gone.
constexpr std::string_view retired_list = "retired";
/// The renames. Once this file exists, the publication is committed.
constexpr std::string_view journal_name = "journal";

using Journal = std::vector<StagedRename>;

/// A name at the dataset's top, or in one of its folders.
bool is_within(std::string_view name) {
  const auto is_visible = [](std::string_view part) {
    return !part.empty() && !part.starts_with('.');
  };
  return is_visible(name) && is_visible(base_name(name)) && std::ranges::count(name, '/') <= 1 &&
         name[0] != '/';
}

/// The staging directory has no folders for splits, so `/` becomes `+`.
std::string staged_count_file(std::string name) {
  std::ranges::replace(name, '/', '+');
  return name;
}

void retire_old_dataset(const Path& folder, bool is_adopted) {
  const Path list = staging_path(folder) / retired_list;
  const std::optional<std::string> names = read_file(list, max_manifest_bytes);
  if (!names) return;
  const Path manifest = manifest_path(folder, is_adopted);
  remove_file(manifest);
  remove_tree(exports_folder(folder));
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
  sync_folder(staging_path(folder));
}

/// A file that is no longer staged was moved by an earlier attempt.
void move_in(const Path& staged, const Path& destination) {
  if (rename_if_there(staged, destination) || file_type(destination) != FileType::missing) return;
  throw Error(ErrorKind::io, {.path = staged},
              "this file disappeared before it could be moved into the dataset. Delete the output "
              "folder, then pack again");
}

/// Not a scratch record: a later release must be able to complete this one's publication.
std::string encode_journal(const Journal& journal) {
  std::string bytes;
  put(bytes, std::uint64_t{journal.size()});
  for (const StagedRename& rename : journal) {
    put_text(bytes, rename.staged);
    put(bytes, static_cast<std::uint8_t>(rename.is_rebalanced));
    put_text(bytes, rename.name);
  }
  return bytes;
}

void commit(const StagingDir& staging, const Manifest& manifest, const Journal& journal,
            const std::set<std::string>& retired) {
  std::string names;
  for (const std::string& name : retired) names += name + '\0';
  write_file(staging.path() / retired_list, names);
  for (const auto& [name, content] : encode_count_files(manifest)) {
    write_file(staging.path() / staged_count_file(name), content);
  }
  write_file(staging.path() / manifest_name, encode_manifest(manifest));
  const Path draft = staging.drafts() / journal_name;
  save_record(draft, encode_journal(journal));
  sync_folder(staging.path());
  rename_file(draft, staging.path() / journal_name);
}

Journal load_journal(const StagingDir& staging) {
  const Path path = staging.path() / journal_name;
  Journal journal;
  const std::string bytes = load_record(path).value();
  ByteReader reader(bytes);
  for (auto count = reader.get<std::uint64_t>(); count > 0; --count) {
    journal.push_back({std::string(reader.get_text()), reader.get<std::uint8_t>() != 0,
                       std::string(reader.get_text())});
    if (!is_within(journal.back().staged) || !is_within(journal.back().name))
      throw DamagedRecord(path);
  }
  return journal;
}

/// Manifest out, old shards out, new shards in, manifest in. Safe to repeat.
void roll_forward(const StagingDir& staging, const Manifest& manifest) {
  const Path& folder = staging.dataset();
  const Path hidden = hidden_folder(folder);
  const Journal journal = load_journal(staging);
  sync_folder(staging.path());  // the journal must outlast the old dataset
  retire_old_dataset(folder, manifest.is_adopted);
  std::set<Path> folders{folder};
  for (const StagedRename& rename : journal) folders.insert(folder_of(folder / rename.name));
  for (const Path& destination : folders) make_folder(destination);
  for (const auto& [staged, is_rebalanced, name] : journal) {
    const Path own = staging.folder_of(staged);
    const Path indexes = is_rebalanced ? rebalanced_folder(own) : own;
    move_in(indexes / index_name(staged), hidden / index_name(name));
    rename_if_there(indexes / dali_name(staged), hidden / dali_name(name));
    move_in(own / staged_name(staged), folder / name);
  }
  move_in(staging.path() / skipped_name, hidden / skipped_name);
  for (const auto& [name, content] : encode_count_files(manifest)) {
    folders.insert(folder_of(folder / name));
    move_in(staging.path() / staged_count_file(name), folder / name);
  }
  sync_folder(hidden);
  for (const Path& destination : folders) sync_folder(destination);
  rename_file(staging.path() / manifest_name, manifest_path(folder, manifest.is_adopted));
}

void clean_up(const StagingDir& staging) {
  if (staging.remote() == nullptr) {
    sync_folder(staging.dataset());
    sync_folder(hidden_folder(staging.dataset()));
  }
  staging.discard(staging.path());
}

}  // namespace

void publish(const StagingDir& staging, const Manifest& manifest,
             const std::vector<StagedRename>& renames, const std::set<std::string>& retired) {
  if (staging.remote() != nullptr) {
    commit_to_store(staging, manifest, renames, retired);
    roll_forward_in_store(staging);
  } else {
    commit(staging, manifest, renames, retired);
    roll_forward(staging, manifest);
  }
  clean_up(staging);
}

bool is_committed(const StagingDir& staging) { return staging.is_marked(journal_name); }

void complete_publication(const StagingDir& staging) {
  staging.empty_trash();
  if (!is_committed(staging)) return;
  if (staging.remote() != nullptr) {
    roll_forward_in_store(staging);
  } else if (const std::optional<Manifest> manifest = load_manifest(staging.path())) {
    roll_forward(staging, *manifest);
  }
  clean_up(staging);
}

}  // namespace shard
