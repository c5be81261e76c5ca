// Junk files: the names that desktops, NAS boxes and tools leave among a dataset's files.
// Folders, archives and shards share this one list.
#pragma once

#include <string_view>

namespace shard {

/// Whether the last component of a path is junk, such as `.DS_Store` or `@eaDir`. Ignores case.
bool is_junk(std::string_view path);

/// Whether any component of a path is junk.
bool has_junk(std::string_view path);

}  // namespace shard
