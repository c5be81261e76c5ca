#pragma once

#include <array>
#include <vector>

#include "io/file.h"

namespace shard {

/// Differs between two versions of a file: its inode, and when its content last changed.
using FileStamp = std::array<std::uint64_t, 3>;

/// A folder that source files are named relative to, held open for the whole job.
struct Source {
  File folder;
  std::vector<std::string> only;  ///< If files were named rather than the folder: their names.

  /// The path as the user would type it.
  [[nodiscard]] Path locate(std::string_view relative) const { return folder.path() / relative; }
  /// All zeros if the file cannot be examined.
  [[nodiscard]] FileStamp stamp(const std::string& relative) const;
};

using Sources = std::vector<Source>;

/// Throws Error for a path that is missing or cannot be packed.
Sources open_sources(const std::vector<Path>& paths);

}  // namespace shard
