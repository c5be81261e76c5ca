#pragma once

#include "base/threads/job.h"
#include "source/files/listing.h"
#include "source/files/sources.h"

namespace shard {

/// `entry` with the kind, size and time of what `path` leads to below `folder`. Throws Error if the
/// system is at fault.
Entry examined(Entry entry, const File& folder, const std::string& path);

/// Adds everything in the sources that are no archives, following links. `leave_out` names a folder
/// that is not to be entered, if it exists; the result tells whether it was met. Throws Error if a
/// folder cannot be listed.
bool walk_sources(Job& job, const Sources& sources, const Path& leave_out, Listing& listing);

}  // namespace shard
