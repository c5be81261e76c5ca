// In-place listing: finds the members of a tar or a stored zip without extracting them.
// Listing throws Error for damage.
#pragma once

#include "base/finding_log.h"
#include "formats/archive/zip.h"
#include "io/engine/engine_selector.h"
#include "source/archive/archive_entry.h"

namespace shard::archive {

struct TarSummary {
  bool has_sparse = false;  ///< A member is sparse, and so cannot be read in place.
  std::uint64_t bytes = 0;  ///< Without any that were appended.
};

/// Up to `prefetchers` threads fetch headers ahead. An unusual end gives a warning.
TarSummary list_tar(const Job& job, const Archive& tar, unsigned prefetchers, FindingLog& findings,
                    const ArchiveEntrySink& take);

struct ZipSummary {
  bool is_stored = true;    ///< No member is compressed, so the zip can be read in place.
  std::uint64_t bytes = 0;  ///< Uncompressed.
  std::uint64_t prefix_bytes = 0;
  std::uint64_t trailing_bytes = 0;
};

/// Throws FormatError.
zip::ZipDirectory read_zip_directory(const FileRange& zip,
                                     const std::function<void(zip::ZipEntry&)>& visit);

/// Throws FormatError, or Error if a member is encrypted or its method is unknown.
ZipSummary summarize_zip(const FileRange& zip);

/// For a zip that is_stored. Compares each member's local header with the directory.
void list_zip(const Job& job, EngineSelector& engines, const Archive& zip,
              const ArchiveEntrySink& take);

/// The member without its range, or a link's target.
ArchiveEntry describe_zip_entry(const zip::ZipEntry& entry);

/// The cause of the damage, if a local header disagrees with its entry.
std::string header_mismatch(const zip::ZipEntry& entry);

/// The Error for a member that does not match its zip's checksum.
Error zip_mismatch(const Path& member);

}  // namespace shard::archive
