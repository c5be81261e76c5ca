#pragma once

#include "source/files/listing.h"
#include "source/files/sources.h"
#include "source/files/text_file.h"

namespace shard {

/// Adds the files that a list names, by lines or ended by NULs, in place of a walk. A name is
/// looked for below each source, and then from the working folder. Folders are not entered, and
/// what lies in `leave_out` is passed over. Throws Error for a file outside the sources.
void list_named_files(const TextContext& context, const Sources& sources, const Path& list,
                      const Path& leave_out, Listing& listing);

}  // namespace shard
