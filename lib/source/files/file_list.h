// File lists: takes the source files from --files-from instead of a directory walk.
#pragma once

#include "source/files/listing.h"
#include "source/files/sources.h"
#include "source/files/text_file.h"

namespace shard {

/// Adds the files that `list` names, one on each line or terminated by NULs. A name is looked for
/// below each source, and then from the working folder. Folders are not entered, and files in
/// `leave_out` are ignored. Throws Error for a file outside the sources.
void list_named_files(const TextContext& context, const Sources& sources, const Path& list,
                      const Path& leave_out, Listing& listing);

}  // namespace shard
