// Checks an output folder, finds which files are ours, and cleans up after a failure.
#include "writer/staging/output_folder.h"

#include "base/message.h"
#include "base/wording.h"
#include "formats/manifest/counts.h"
#include "writer/remote/remote_staging.h"
#include "writer/staging/publish.h"

namespace shard {
namespace {

/// What keeps a folder from counting as empty. A hidden folder without work does not: on NFS and
/// FUSE, a failed job may be unable to remove it.
std::vector<std::string> contents_of_output(const Path& folder) {
  const StatusCache statuses;
  list_dataset(statuses, folder);
  std::vector<std::string> names = list_folder(folder);
  std::erase(names, "lost+found");  // the top of an otherwise empty disk
  if (names.size() == 1 && file_type(hidden_folder(folder)) == FileType::folder &&
      file_type(staging_path(folder)) == FileType::missing &&
      file_type(adoption_mark(folder)) == FileType::missing) {
    names.clear();
  }
  return names;
}

void require_empty(const Path& folder) {
  const std::vector<std::string> names = contents_of_output(folder);
  if (names.empty()) return;
  WriterLock::require_free(folder);
  if (file_type(folder / manifest_name) != FileType::missing) {
    throw_usage_error(
        folder,
        message(
            "this folder is not empty: it already contains a dataset. Pass <overwrite> to replace "
            "the dataset, use `shardpack add` to add samples to it, or choose another folder"));
  }
  if (file_type(hidden_folder(folder)) == FileType::folder) {
    throw_usage_error(folder,
                      message("this folder is not empty: it contains an unfinished dataset. Pass "
                              "<resume> to continue the work, or <overwrite> to start again"));
  }
  throw_usage_error(folder,
                    message("this folder is not empty: it contains {}. Choose another folder, or "
                            "pass <overwrite> to write the dataset next to those files",
                            listed(names, 3)));
}

}  // namespace

/// The manifest lists them. If it is lost or damaged, a shard is ours if its index is there.
std::set<std::string> find_own_files(const Path& folder) {
  const StatusCache statuses;
  list_dataset(statuses, folder);
  std::set<std::string> own;
  if (file_type(adoption_mark(folder)) != FileType::missing) return own;
  try {
    if (const std::optional<Manifest> manifest = load_manifest(folder)) {
      own.emplace(manifest_name);
      for (const ShardEntry& shard : manifest->shards) own.insert(shard.name);
      for (const auto& [name, content] : encode_count_files(*manifest)) own.insert(name);
      return own;
    }
    if (file_type(folder / manifest_name) != FileType::missing) return own;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::data) throw;
  }
  if (file_type(hidden_folder(folder)) != FileType::folder) return own;
  const std::vector<std::string> indexes = list_folder(hidden_folder(folder));
  for (const std::string& name : list_folder(folder)) {
    const std::optional<Format> format = format_by_name(name);
    if (!format || !std::ranges::binary_search(indexes, index_name(name))) continue;
    own.insert({name, std::string(manifest_name)});
    for (std::string& counts : count_files_of({*format})) own.insert(std::move(counts));
  }
  return own;
}

void require_separate(const Path& folder, const Path& source) {
  if (folder.empty() || source == "-" || !contains(real_path(folder), real_path(source))) return;
  throw_usage_error(
      folder,
      fmt::format("the output folder is or contains the source {}. Choose another output folder",
                  source.native()));
}

void require_usable_output(const Path& folder, const std::vector<Path>& sources,
                           OverwritePolicy policy) {
  if (folder.empty())
    throw Error(ErrorKind::usage, {}, "no output folder was given. Pass one with -o");
  const Path output = real_path(folder);
  if (const std::optional<Url> url = Url::parse(folder)) writable_store_of(*url);
  for (const Path& source : sources) require_separate(folder, source);
  const FileType type = file_type(folder);
  if (type == FileType::missing) {
    if (is_url(folder)) return;
    Path above = output;
    while (file_type(above) == FileType::missing) above = above.parent_path();
    if (file_type(above) != FileType::folder)
      throw_usage_error(above, "this path is not a folder. Choose another output folder");
    return;
  }
  if (type != FileType::folder)
    throw_usage_error(folder, "this path is not a folder. Choose another output folder");
  if (file_type(adoption_mark(folder)) != FileType::missing) {
    throw_usage_error(folder,
                      "this folder contains shards from another tool, and shardpack never replaces "
                      "those. Choose another folder");
  }
  const bool is_ours = file_type(hidden_folder(folder)) == FileType::folder;
  if (!policy.anything && !(policy.own_dataset && is_ours)) require_empty(folder);
}

ForeignFiles::ForeignFiles(Path folder) : folder_(std::move(folder)) {
  const StatusCache statuses;
  list_dataset(statuses, folder_);
  if (file_type(folder_) != FileType::folder) return;
  names_ = list_folder(folder_);
  const std::set<std::string> own = find_own_files(folder_);
  std::erase_if(names_, [&](const std::string& name) {
    const auto below = own.lower_bound(name + '/');
    return name == hidden_folder_name || own.contains(name) ||
           (below != own.end() && below->starts_with(name + '/'));
  });
}

void ForeignFiles::require_free(std::string_view name) const {
  name = name.substr(0, name.find('/'));
  if (!std::ranges::binary_search(names_, name, std::less<>())) return;
  throw_usage_error(folder_ / name,
                    message("the dataset needs this file name, but <overwrite> replaces only files "
                            "that shardpack wrote. Move this file away, or choose another folder"));
}

OutputFolder::OutputFolder(const Path& folder, OverwritePolicy policy) : staging_(folder) {
  const bool is_remote = is_url(folder);
  if (is_remote) {
    staging_.connect(true);
  } else {
    made_folder_ = make_folder(folder);
    made_hidden_folder_ = make_folder(hidden_folder(folder));
    lock_ = WriterLock::exclusive(folder);
  }
  const bool is_empty = made_hidden_folder_ || contents_of_output(folder).empty();
  const bool has_leftovers = is_empty && !made_hidden_folder_ && !is_remote;
  // Stops a writer that found the folder empty, and got the lock only after another one's work.
  if (!policy.anything && !policy.own_dataset && !is_empty) WriterLock::refuse(folder);
  try {
    if (has_leftovers) discard_leftovers();
    complete_publication(staging_);
    staging_.prepare();
  } catch (...) {
    clean_up();
    throw;
  }
}

void OutputFolder::discard_leftovers() {
  const Path hidden = hidden_folder(staging_.dataset());
  for (const std::string& name : list_folder(hidden)) {
    // The others are NFS's and FUSE's names for open files, which go away by themselves.
    if (hidden / name != lock_.path() && !name.starts_with('.')) staging_.discard(hidden / name);
  }
  made_hidden_folder_ = true;
}

bool OutputFolder::is_exclusive() const {
  return staging_.remote() == nullptr || staging_.remote()->lease().store_honours_conditions();
}

bool OutputFolder::is_resumable() const {
  return is_committed(staging_) || (staging_.plan_folder() && !is_abandoned_);
}

void OutputFolder::clean_up() noexcept {
  try {
    if (is_resumable()) return;
    staging_.discard(staging_.path());
    const Path& folder = staging_.dataset();
    if (!made_hidden_folder_ || list_folder(hidden_folder(folder)).size() != 1) return;
    lock_.remove();
    remove_file(hidden_folder(folder));
    if (made_folder_) remove_file(folder);
  } catch (const std::exception&) {
    // The error that ended the job matters more. Work that is left is reported as unfinished.
    return;
  }
}

}  // namespace shard
