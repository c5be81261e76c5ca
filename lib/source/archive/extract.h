// Extraction: copies archives that cannot be read in place into spools. Throws Error for damage.
#pragma once

#include "formats/archive/signature.h"
#include "source/archive/archive_entry.h"
#include "source/archive/spools.h"

namespace shard::archive {


struct Decompressed {
  Archive archive;
  std::optional<std::string> failure;  ///< If set, `archive` is the part before the failure.
  std::uint64_t failed_at = 0;
};

/// Removes one layer of compression: gzip, zstd, xz, bzip2, lz4, lzip, lzma or compress.
Decompressed decompress(const FileRange& compressed, Spools& spools);

/// Spools every member, and counts each in `progress`.
void extract(const FileRange& archive, ArchiveFormat format, Spools::SpoolWriter& spool,
             ReadProgress& progress, const ArchiveEntrySink& take);

/// The sum of the sizes in the members' headers.
std::uint64_t declared_bytes(const FileRange& archive, ArchiveFormat format);

}  // namespace shard::archive
