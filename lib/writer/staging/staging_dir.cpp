// Creates, marks and discards the folders of the staging directory, each atomically.
#include "writer/staging/staging_dir.h"

#include <fmt/format.h>

#include "formats/common/text.h"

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
  // The plans go first, and the oldest of them first: without one, nothing else here counts.
  for (const std::string& name : plan_names(path_)) discard(path_ / name);
  for (const std::string& name : list_folder(path_)) {
    const Path path = path_ / name;
    if (path != drafts() && (path != shards() || !list_folder(path).empty())) discard(path);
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

void StagingDir::discard(const Path& path) const {
  const Path trash = hidden_folder(dataset_) / (std::string(trash_prefix) + unique_name());
  if (!rename_if_there(path, trash)) return;
  // Otherwise a power loss could bring back the folder without all of its files.
  sync_folder(shard::folder_of(path));
  remove_if_possible(trash);
}

void StagingDir::empty_trash() const {
  const Path hidden = hidden_folder(dataset_);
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
