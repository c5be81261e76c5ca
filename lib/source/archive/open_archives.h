// The archive module's entry point: makes the members of archives look like files in folders.
#pragma once

#include <shard/sources.h>

#include "base/finding_log.h"
#include "io/engine/engine_selector.h"
#include "io/file_range.h"
#include "source/files/containers.h"
#include "source/files/listing.h"

namespace shard::archive {

inline constexpr unsigned max_nesting = 4;

struct ArchiveContext {
  Job& job;
  EngineSelector& engines;
  const ArchiveOptions& options;
  const Sources& sources;
  Containers& containers;
  Path scratch_folder;
  Path spool_folder;  ///< If not empty, spools are named files in this folder.
  FindingLog& findings;
};

/// Lists the members of the sources that are archives, and of the archives that `listing` has set
/// apart. Those, and nested archives, become a folder named by their stem. Throws Error.
void open_archives(const ArchiveContext& context, Listing& listing);

/// A file's bytes, whether it is loose or a member. Throws Error.
FileRange open_entry(const Sources& sources, const Containers& containers, const Entry& entry);

/// Both throw Error if an archive has changed since it was listed.
void require_unchanged(const Sources& sources, const Container& container, const FileStamp& now);
void require_unchanged(const Sources& sources, const Containers& containers);

}  // namespace shard::archive
