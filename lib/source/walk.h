#pragma once

#include "core/job.h"
#include "io/sorter.h"
#include "source/sources.h"

namespace shard {

/// Adds an Entry to `entries` for everything in the sources, following links. `leave_out` names a
/// folder that is not to be entered, if it exists; the result tells whether it was met. Throws
/// Error if a folder cannot be listed.
bool walk_sources(Job& job, const Sources& sources, const Path& leave_out, Sorter& entries);

}  // namespace shard
