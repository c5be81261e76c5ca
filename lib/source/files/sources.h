// Sources: the folders, files and archives that the user named as input.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "io/file.h"

namespace shard {

/// A folder that source files are named relative to, held open for the whole job.
struct Source {
  std::shared_ptr<const File> folder;
  std::vector<std::string> only;       ///< The file names, if files were named, not the folder.
  std::optional<std::string> archive;  ///< The archive's name, if an archive was named.
  std::string field;                   ///< The name that --field gives this tree, if any.

  /// The folder or the archive, as the user would type it.
  [[nodiscard]] Path root() const { return archive ? folder->path() / *archive : folder->path(); }
  [[nodiscard]] Path locate(std::string_view relative) const { return root() / relative; }
};

using Sources = std::vector<Source>;

/// Opens each folder once, since a shell's `*.jpg` or `*.tar` must not cost a descriptor each.
class OpenFolders {
 public:
  /// Throws Error.
  std::shared_ptr<const File> open(const Path& path);

 private:
  std::map<Path, std::shared_ptr<const File>> folders_;
};

/// With `keeps_archives`, a named archive is an ordinary file. Throws Error for a path that is
/// missing or cannot be packed.
Sources open_sources(const std::vector<Path>& paths, bool keeps_archives = false);

}  // namespace shard
