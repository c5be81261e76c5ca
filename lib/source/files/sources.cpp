// Opens the named sources, and refuses those that overlap.
#include "source/files/sources.h"

#include <algorithm>

#include "base/message.h"
#include "source/files/file_names.h"

namespace shard {
namespace {

/// The files of a source inside another would be packed twice, under two keys.
void require_none_nested(const std::vector<Path>& paths) {
  if (paths.size() == 1) return;
  std::multimap<Path, Path> by_real_path;
  for (const Path& path : paths) {
    const bool is_folder = file_type(path) == FileType::folder;
    by_real_path.emplace(is_folder ? real_path(path) : real_path(folder_of(path)) / path.filename(),
                         path);
  }
  const auto outer = std::ranges::adjacent_find(
      by_real_path, [](const auto& a, const auto& b) { return contains(a.first, b.first); });
  if (outer == by_real_path.end()) return;
  throw_usage_error(std::next(outer)->second,
                    "this source is the same as, or is inside, the source " +
                        outer->second.native() + ". Pass it only once");
}

}  // namespace

std::shared_ptr<const File> OpenFolders::open(const Path& path) {
  std::shared_ptr<const File>& folder = folders_[path];
  if (!folder) folder = std::make_shared<const File>(File::open_folder(path));
  return folder;
}

Sources open_sources(const std::vector<Path>& paths, bool keeps_archives) {
  require_usage(!paths.empty(), "no source was given. Pass a folder to pack");
  Sources sources;
  OpenFolders folders;
  std::map<Path, std::size_t> by_parent;
  for (const Path& path : paths) {
    const FileType type = file_type(path);
    // A web server need not answer for a folder, but --files-from can name the files in it.
    if (type == FileType::folder ||
        (type == FileType::missing && !can_list(path) && !path.has_extension())) {
      sources.push_back({.folder = folders.open(path)});
    } else if (type == FileType::missing) {
      const bool is_pattern =
          is_url(path) && path.native().find_first_of("*{") != std::string::npos;
      throw_usage_error(path, is_pattern
                                  ? message("a source cannot be a pattern. Pass its folder with "
                                            "<include>, or use `shardpack convert` for shards")
                                  : "no such file or folder. Check the path");
    } else if (type == FileType::file && !keeps_archives && archive_stem(path.native())) {
      sources.push_back({.folder = folders.open(folder_of(path)), .archive = path.filename()});
    } else {
      const auto [found, is_new] = by_parent.emplace(folder_of(path), sources.size());
      if (is_new) sources.push_back({.folder = folders.open(folder_of(path))});
      sources[found->second].only.push_back(path.filename());
    }
  }
  require_none_nested(paths);
  return sources;
}

}  // namespace shard
