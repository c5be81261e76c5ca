// Extraction: copies archives that cannot be read in place into spools. Throws Error for damage.
#pragma once

#include "formats/archive/signature.h"
#include "formats/archive/zip.h"
#include "source/archive/archive_entry.h"
#include "source/archive/spools.h"

namespace shard::archive {

struct Decompressed {
  Archive archive;
  std::optional<std::string> failure;  ///< If set, `archive` is the part before the failure.
  std::uint64_t failed_at = 0;
  std::uint64_t trailing_bytes = 0;  ///< After the last stream.
};

/// Removes one layer of compression: gzip, zstd, xz, bzip2, lz4, lzip, lzma or compress.
Decompressed decompress(const FileRange& compressed, Spools& spools);

/// Spools what libarchive decompresses from byte `at`, and advances that. Throws FormatError.
void spool_stream(const FileRange& compressed, Spools::SpoolWriter& spool, std::uint64_t& at);

/// Spools every member with libarchive, and counts each in `progress`.
void extract(const FileRange& archive, ArchiveFormat format, Spools::SpoolWriter& spool,
             ReadProgress& progress, const ArchiveEntrySink& take);

/// Like extract(), for a zip that summarize_zip() has accepted.
void extract_zip(const Job& job, const FileRange& zip, Spools::SpoolWriter& spool,
                 const ArchiveEntrySink& take);

using ByteSink = std::function<void(Bytes)>;

/// Decodes a zip member in LZMA or PPMd, whose stored bytes begin at `offset`. Throws FormatError.
void decode_with_libarchive(const zip::ZipEntry& entry, const FileRange& zip, std::uint64_t offset,
                            const ByteSink& write);

/// The sum of the sizes in the members' headers.
std::uint64_t declared_bytes(const FileRange& archive, ArchiveFormat format);

}  // namespace shard::archive
