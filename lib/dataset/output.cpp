#include "dataset/output.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/words.h"
#include "dataset/publish.h"

namespace shard {
namespace {

Path lock_path(const Path& folder) { return hidden_folder(folder) / "lock"; }

[[noreturn]] void refuse(const Path& path, const std::string& why) {
  throw Error(ErrorKind::usage, {.path = path}, why);
}

[[noreturn]] void refuse_busy(const Path& folder) {
  refuse(folder, "another shardpack is writing here; wait for it to end, or choose another folder");
}

void require_empty(const Path& folder) {
  std::vector<std::string> names = list_folder(folder);
  std::erase(names, "lost+found");  // the top of an otherwise empty disk
  if (names.empty()) return;
  if (file_type(lock_path(folder)) == FileType::file &&
      !File::open_or_create(lock_path(folder)).try_lock()) {
    refuse_busy(folder);
  }
  if (file_type(folder / manifest_name) != FileType::missing) {
    refuse(folder,
           "it is not empty; pass --overwrite to replace the dataset in it, or choose "
           "another folder");
  }
  if (file_type(hidden_folder(folder)) == FileType::folder) {
    refuse(folder,
           "it is not empty, but holds an unfinished dataset; pass --overwrite to start "
           "again");
  }
  refuse(folder, fmt::format("it is not empty (it holds {}); choose another folder, or pass "
                             "--overwrite to write beside those files",
                             listed(names, 3)));
}

/// The manifest tells. Where that is lost or damaged, a shard is ours if we hold its index.
std::set<std::string> find_own_files(const Path& folder) {
  std::set<std::string> own;
  try {
    if (const std::optional<Manifest> manifest = load_manifest(folder)) {
      for (const ShardEntry& shard : manifest->shards) own.insert(shard.name);
    } else if (file_type(folder / manifest_name) != FileType::missing) {
      return own;
    }
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::data) throw;
  }
  if (own.empty() && file_type(hidden_folder(folder)) == FileType::folder) {
    for (const Path name : list_folder(hidden_folder(folder))) {
      if (name.extension() == ".idx") own.insert(name.stem().native() + ".tar");
    }
  }
  if (!own.empty()) {
    own.emplace(manifest_name);
    for (const std::string_view name : count_file_names) own.emplace(name);
  }
  return own;
}

}  // namespace

void require_usable_output(const Path& folder, const std::vector<Path>& sources, bool overwrite) {
  if (folder.empty()) throw Error(ErrorKind::usage, {}, "name an output folder with -o");
  const Path output = real_path(folder);
  for (const Path& source : sources) {
    if (contains(output, real_path(source))) {
      refuse(folder, fmt::format("the output is or contains the source {}; choose another folder",
                                 source.native()));
    }
  }
  const FileType type = file_type(folder);
  if (type == FileType::missing) {
    Path above = output;
    while (file_type(above) == FileType::missing) above = above.parent_path();
    if (file_type(above) != FileType::folder)
      refuse(above, "it is not a folder; choose another output");
    return;
  }
  if (type != FileType::folder) refuse(folder, "it is not a folder; choose another output");
  if (!overwrite) require_empty(folder);
}

ForeignFiles::ForeignFiles(Path folder) : folder_(std::move(folder)) {
  if (file_type(folder_) != FileType::folder) return;
  names_ = list_folder(folder_);
  const std::set<std::string> own = find_own_files(folder_);
  std::erase_if(names_, [&](const std::string& name) {
    return name == hidden_folder_name || own.contains(name);
  });
  require_free(manifest_name);
  for (const std::string_view name : count_file_names) require_free(name);
}

void ForeignFiles::require_free(std::string_view name) const {
  if (!std::ranges::binary_search(names_, name, std::less<>())) return;
  refuse(folder_ / name,
         "the dataset needs this name, and --overwrite replaces only files that shardpack wrote; "
         "move the file away, or choose another folder");
}

Output::Output(Path folder, bool overwrite)
    : folder_(std::move(folder)),
      work_(work_folder(folder_)),
      made_folder_(make_folder(folder_)),
      made_hidden_folder_(make_folder(hidden_folder(folder_))),
      lock_(File::open_or_create(lock_path(folder_))) {
  // Only one writer can make the hidden folder, so this also stops one that came a moment late.
  if (!lock_.try_lock() || (!overwrite && !made_hidden_folder_)) refuse_busy(folder_);
  try {
    if (is_committed(folder_)) roll_forward(folder_);

    discard_work(folder_);
    make_folder(work_);
  } catch (...) {
    abandon();
    throw;
  }
}

Output::~Output() {
  if (!published_) abandon();
}

void Output::abandon() noexcept {
  try {
    if (is_committed(folder_)) return;
    discard_work(folder_);
    if (!made_hidden_folder_) return;
    remove_file(lock_path(folder_));
    remove_file(hidden_folder(folder_));
    if (made_folder_) remove_file(folder_);
  } catch (const std::exception&) {
    // The error that ended the job matters more, and what is left counts as unfinished.
    return;
  }
}

void Output::publish(const Manifest& manifest) {
  commit_dataset(folder_, manifest, find_own_files(folder_));
  published_ = true;
  roll_forward(folder_);
}

}  // namespace shard
