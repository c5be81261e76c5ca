// Archives that must be decompressed into a spool, through libarchive. These throw Error for
// damage.
#pragma once

#include "source/archive/archive_entry.h"
#include "source/archive/spools.h"

namespace shard::archive {

enum class ArchiveFormat : std::uint8_t { tar, compressed, zip, seven_zip };

/// By content. What is nothing else is taken for a tar.
ArchiveFormat sniff_archive_format(std::string_view start);

struct Decompressed {
  Archive archive;
  std::optional<std::string> failure;  ///< Then `archive` is what came before it.
  std::uint64_t failed_at = 0;
};

/// Takes off one layer of gzip, zstd, xz, bzip2 or their kin.
Decompressed decompress(const FileRange& compressed, Spools& spools);

/// Spools every member. `headway` is left at the last.
void extract(const FileRange& archive, ArchiveFormat format, Spools::SpoolWriter& spool,
             ReadProgress& progress, const ArchiveEntrySink& take);

/// What the members' headers add up to.
std::uint64_t declared_bytes(const FileRange& archive, ArchiveFormat format);

}  // namespace shard::archive
