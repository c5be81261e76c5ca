#include "dataset/publish.h"

#include <algorithm>

#include "core/record.h"
#include "formats/common/text.h"
#include "io/record_file.h"

namespace shard {
namespace {

/// Names, each ended by a NUL. The file exists until all of them are gone.
constexpr std::string_view retired_list = "retired";
/// For each shard of the manifest, its staged name and whether it was levelled. This file commits.
constexpr std::string_view journal_name = "journal";

using Journal = std::vector<std::pair<std::string, bool>>;

bool is_plain(std::string_view name) {
  return !name.empty() && name == base_name(name) && !name.starts_with('.');
}

void retire_old_dataset(const Path& folder) {
  const Path list = work_folder(folder) / retired_list;
  const std::optional<std::string> names = read_file(list, max_manifest_bytes);
  if (!names) return;
  remove_file(folder / manifest_name);
  sync_folder(folder);
  for (std::string_view rest = *names; !rest.empty();) {
    const std::string_view name = rest.substr(0, rest.find('\0'));
    rest.remove_prefix(std::min(rest.size(), name.size() + 1));
    if (!is_plain(name)) continue;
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
  if (rename_if_there(staged, place) || file_type(place) != FileType::missing) return;
  throw Error(ErrorKind::io, {.path = staged},
              "this staged file has vanished; delete the output folder, and pack again");
}

void commit(const Work& work, const Manifest& manifest, std::span<const StagedShard> shards,
            const std::set<std::string>& retired) {
  Journal journal;
  journal.reserve(shards.size());
  for (const StagedShard& shard : shards) journal.emplace_back(shard.entry.name, shard.is_levelled);
  std::string names;
  for (const std::string& name : retired) names += name + '\0';
  write_file(work.path() / retired_list, names);
  for (const std::string_view name : count_file_names) {
    write_file(work.path() / name, encode_count_file(name, manifest));
  }
  write_file(work.path() / manifest_name, encode_manifest(manifest));
  const Path draft = work.drafts() / journal_name;
  save_record(draft, to_record(journal));
  sync_folder(work.path());
  rename_file(draft, work.path() / journal_name);
}

Journal load_journal(const Work& work, const Manifest& manifest) {
  const Path path = work.path() / journal_name;
  Journal journal;
  from_record(load_record(path).value(), journal);
  if (journal.size() != manifest.shards.size() ||
      !std::ranges::all_of(journal, is_plain, &Journal::value_type::first)) {
    throw DamagedRecord(path);
  }
  return journal;
}

/// Manifest out, old shards out, new shards in, manifest in. Safe to repeat.
void roll_forward(const Work& work, const Manifest& manifest) {
  const Path& folder = work.dataset();
  const Path hidden = hidden_folder(folder);
  const Journal journal = load_journal(work, manifest);
  sync_folder(work.path());  // the journal must outlast the old dataset
  retire_old_dataset(folder);
  for (std::size_t i = 0; i < journal.size(); ++i) {
    const auto& [staged, is_levelled] = journal[i];
    const std::string& name = manifest.shards[i].name;
    const Path own = work.folder_of(staged);
    const Path indexes = is_levelled ? levelled_folder(own) : own;
    move_in(indexes / index_name(staged), hidden / index_name(name));
    move_in(indexes / dali_name(staged), hidden / dali_name(name));
    move_in(own / staged_name(staged), folder / name);
  }
  move_in(work.path() / skipped_name, hidden / skipped_name);
  for (const std::string_view name : count_file_names) move_in(work.path() / name, folder / name);
  sync_folder(hidden);
  sync_folder(folder);
  rename_file(work.path() / manifest_name, folder / manifest_name);
}

void clear_up(const Work& work) {
  sync_folder(work.dataset());
  work.discard(work.path());
}

}  // namespace

void publish(const Work& work, const Manifest& manifest, std::span<const StagedShard> shards,
             const std::set<std::string>& retired) {
  commit(work, manifest, shards, retired);
  roll_forward(work, manifest);
  clear_up(work);
}

bool is_committed(const Work& work) { return work.is_marked(journal_name); }

void complete_publication(const Work& work) {
  work.empty_trash();
  if (!is_committed(work)) return;
  if (const std::optional<Manifest> manifest = load_manifest(work.path())) {
    roll_forward(work, *manifest);
  }
  clear_up(work);
}

}  // namespace shard
