// Creates, marks and discards the folders of the staging directory, each atomically.
#include "writer/staging/staging_dir.h"

#include <fmt/format.h>

#include "formats/common/text.h"
#include "io/store/status_cache.h"
#include "writer/remote/remote_staging.h"

namespace shard {
namespace {

constexpr std::string_view plan_prefix = "plan-";
constexpr std::string_view trash_prefix = "trash-";

/// Plans are numbered, so that a new plan replaces the old one atomically.
std::vector<std::string> plan_names(const Path& staging) {
  if (file_type(staging) != FileType::folder) return {};
  std::vector<std::string> names = list_folder(staging);
  std::erase_if(names, [](const std::string& name) { return !name.starts_with(plan_prefix); });
  return names;
}

/// On NFS, a file that a late writer holds open outlives its removal. The next writer tries again.
void remove_if_possible(const Path& path) noexcept {
  try {
    remove_tree(path);
  } catch (const std::exception&) {
    return;
  }
}

}  // namespace

void StagingDir::connect(bool takes_lease) {
  remote_ = std::make_shared<RemoteStaging>(Url::parse(dataset_).value(), takes_lease);
  local_dataset_ = remote_->local_folder();
  path_ = staging_path(local_dataset_);
  prepare();
  if (list_folder(staging_path(dataset_)).empty()) return;
  const bool has_plan = remote_->fetch(plan_object, path_ / fmt::format("{}{:09}", plan_prefix, 0));
  if (takes_lease && !remote_->fetch(journal_object, path_ / journal_object) && !has_plan)
    remote_->clear();
}

void StagingDir::fetch_shards(std::span<const std::string> shards) const {
  if (!remote_) return;
  std::vector<Path> wanted;
  for (const std::string& shard : shards) {
    if (file_type(folder_of(shard)) == FileType::missing) wanted.push_back(folder_of(shard));
  }
  if (wanted.empty()) return;
  const std::vector<std::string> stored = list_folder(remote_->object("shards").path());
  std::erase_if(wanted, [&](const Path& folder) {
    return !std::ranges::binary_search(stored, folder.filename().native());
  });
  for_each_remote(
      wanted.size(),
      [&](std::size_t i) {
        remote_->fetch(wanted[i].lexically_relative(path_).native(), wanted[i]);
      },
      16);
}

Path StagingDir::folder_of(std::string_view shard) const {
  shard = base_name(shard);
  return shards() / shard.substr(0, shard.rfind('.'));
}

std::optional<Path> StagingDir::plan_folder() const {
  const std::vector<std::string> names = plan_names(path_);
  return names.empty() ? std::nullopt : std::optional(path_ / names.back());
}

void StagingDir::prepare() const {
  // A link in place of the staging directory is removed, not followed.
  if (std::error_code unknown; std::filesystem::is_symlink(path_, unknown)) remove_file(path_);
  remove_tree(drafts());
  make_folder(drafts());
  make_folder(shards());
}

void StagingDir::reset() const {
  if (remote_ && plan_folder()) remote_->clear();
  // The plans go first, and the oldest of them first: without one, nothing else here counts.
  for (const std::string& name : plan_names(path_)) discard_here(path_ / name);
  for (const std::string& name : list_folder(path_)) {
    const Path path = path_ / name;
    if (path != drafts() && (path != shards() || !list_folder(path).empty())) discard_here(path);
  }
  make_folder(shards());
}

void StagingDir::mark(std::string_view name) const {
  File::create(path_ / name);
  sync_folder(path_);
}

bool StagingDir::is_marked(std::string_view name) const {
  return file_type(path_ / name) != FileType::missing;
}

void StagingDir::seal() const {
  sync_folder(shards());
  mark("sealed");
}

bool StagingDir::is_sealed() const {
  return is_marked("sealed") || (remote_ && !remote_->has_lease() && remote_->has(journal_object));
}

void StagingDir::discard(const Path& path) const {
  if (remote_ && path == path_ && file_type(path_) != FileType::missing) remote_->clear();
  // Its upload is aborted with all others that are left at the end.
  if (remote_ && path.parent_path() == shards())
    remote_->store().remove(remote_->object(path.lexically_relative(path_).native()).key);
  discard_here(path);
}

void StagingDir::discard_here(const Path& path) const {
  const Path trash = hidden_folder(local_dataset_) / (std::string(trash_prefix) + unique_name());
  if (!rename_if_there(path, trash)) return;
  // Otherwise a power loss could bring back the folder without all of its files.
  sync_folder(shard::folder_of(path));
  remove_if_possible(trash);
}

void StagingDir::empty_trash() const {
  const Path hidden = hidden_folder(local_dataset_);
  for (const std::string& name : list_folder(hidden)) {
    if (name.starts_with(trash_prefix)) remove_if_possible(hidden / name);
  }
}

DraftFolder::DraftFolder(const StagingDir& staging, std::string_view subject)
    : staging_(staging), path_(staging.drafts() / fmt::format("{}.{}", subject, unique_name())) {
  const long result = retry_transient([&] { return os().make_folder(path_.c_str()); });
  if (result < 0) throw io_error(path_, "create the folder", static_cast<int>(-result));
}

DraftFolder::~DraftFolder() {
  if (!committed_) remove_if_possible(path_);
}

std::string_view DraftFolder::subject_of(std::string_view name) {
  return name.substr(0, name.rfind('.'));
}

bool DraftFolder::commit(const Path& destination) {
  if (RemoteStaging* remote = staging_.remote()) {
    const bool is_shard = destination.parent_path() == staging_.shards();
    remote->save(path_, is_shard ? destination.lexically_relative(staging_.path()).native()
                                 : std::string(plan_object));
  }
  sync_folder(path_);
  const long result =
      retry_transient([&] { return os().rename(path_.c_str(), destination.c_str()); });
  if (result == -ENOTEMPTY || result == -EEXIST) return false;
  if (result < 0)
    throw io_error(destination, "move the folder into place", static_cast<int>(-result));
  committed_ = true;
  return true;
}

Path DraftFolder::commit_as_plan() {
  const std::vector<std::string> earlier = plan_names(staging_.path());
  const std::uint64_t number =
      earlier.empty() ? 0
                      : parse_unsigned(earlier.back().substr(plan_prefix.size())).value_or(0) + 1;
  Path destination = staging_.path() / fmt::format("{}{:09}", plan_prefix, number);
  if (!commit(destination)) throw io_error(destination, "move the folder into place", EEXIST);
  sync_folder(staging_.path());
  for (const std::string& name : earlier) staging_.discard(staging_.path() / name);
  return destination;
}

}  // namespace shard
