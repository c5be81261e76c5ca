#pragma once

#include "core/job.h"
#include "source/listing.h"
#include "source/sources.h"

namespace shard {

/// How many threads should examine files at once.
unsigned walker_count(const Job& job);

/// What a path below `folder` leads to, and its size if that is a file. Throws Error if the system
/// is at fault.
std::pair<EntryKind, std::uint64_t> examine(const File& folder, const std::string& path);

/// Adds everything in the sources that are no archives, following links. `leave_out` names a folder
/// that is not to be entered, if it exists; the result tells whether it was met. Throws Error if a
/// folder cannot be listed.
bool walk_sources(Job& job, const Sources& sources, const Path& leave_out, Listing& listing);

}  // namespace shard
