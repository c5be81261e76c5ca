// Directory walk: lists every file in the source folders, in parallel.
#pragma once

#include "source/files/listing.h"
#include "source/files/sources.h"

namespace shard {

/// Fills in the kind, size and time of `path` below `folder`. Throws Error for a failure of the
/// system rather than of that file.
Entry with_status(Entry entry, const File& folder, const std::string& path);

/// Lists all sources that are not archives, following links. The folder `leave_out` is not entered;
/// returns whether it was found. Throws Error if a folder cannot be listed.
bool walk_sources(Job& job, const Sources& sources, const Path& leave_out, Listing& listing);

}  // namespace shard
