// The two ways to list the source files: a parallel directory walk, and the list of --files-from.
#pragma once

#include <functional>

#include "source/files/listing.h"
#include "source/files/sources.h"
#include "source/files/text_file.h"

namespace shard {

/// Fills in the kind, size and time of `path` below `folder`. Throws Error for a failure of the
/// system rather than of that file.
Entry with_status(Entry entry, const File& folder, const std::string& path);

/// Lists all sources that are not archives, following links. The folder `leave_out` is not entered;
/// returns whether it was found. Throws Error if a folder cannot be listed, unless it is inside a
/// source, permission is denied, and `on_forbidden_folder` is set. Any thread may call that.
bool walk_sources(Job& job, const Sources& sources, const Path& leave_out, Listing& listing,
                  const std::function<void(const Path&)>& on_forbidden_folder = {});

/// The part of walk_sources() for one source that is in a store.
bool walk_objects(const Job& job, const Sources& sources, std::uint32_t source,
                  const Path& leave_out, Listing& listing);

/// Adds the files that `list` names, one on each line or terminated by NULs. A name is looked for
/// below each source, and then from the working folder. Folders are not entered, and files in
/// `leave_out` are ignored. Throws Error for a file outside the sources.
void list_named_files(const TextContext& context, const Sources& sources, const Path& list,
                      const Path& leave_out, Listing& listing);

}  // namespace shard
