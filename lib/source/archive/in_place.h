// In-place listing: finds the members of a tar or a stored zip without extracting them.
// Listing throws Error for damage.
#pragma once

#include "io/engine/engine_selector.h"
#include "source/archive/archive_entry.h"

namespace shard::archive {

/// Returns false if a member is sparse, and so cannot be read in place. Up to `prefetchers` threads
/// fetch headers ahead.
bool list_tar(const Job& job, const Archive& tar, unsigned prefetchers,
              const ArchiveEntrySink& take);

struct ZipSummary {
  bool is_stored = true;  ///< No member is compressed, so the zip can be read in place.
  std::uint64_t entries = 0;
  std::uint64_t non_empty_files = 0;
  std::uint64_t bytes = 0;  ///< Uncompressed.
};

/// Throws FormatError.
ZipSummary summarize_zip(const FileRange& zip);

/// Compares each member's local header with the directory. The offsets are valid only if is_stored.
void list_zip(const Job& job, EngineSelector& engines, const Archive& zip,
              const ArchiveEntrySink& take);

/// The Error for a member that does not match its zip's checksum.
Error zip_mismatch(const Path& member);

}  // namespace shard::archive
