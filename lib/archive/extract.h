// Archives that must be decompressed into a spool, through libarchive. These throw Error for
// damage.
#pragma once

#include "archive/member.h"
#include "archive/spools.h"

namespace shard::archive {

enum class Format : std::uint8_t { tar, compressed, zip, seven_zip };

/// By content. What is nothing else is taken for a tar.
Format sniff_format(std::string_view start);

struct Decompressed {
  Archive archive;
  std::optional<std::string> failure;  ///< Then `archive` is what came before it.
  std::uint64_t failed_at = 0;
};

/// Takes off one layer of gzip, zstd, xz, bzip2 or their kin.
Decompressed decompress(const FileRange& compressed, Spools& spools);

/// Spools every member. `headway` is left at the last.
void extract(const FileRange& archive, Format format, Spools::Writer& spool, Headway& headway,
             const MemberSink& take);

/// What the members' headers add up to.
std::uint64_t declared_bytes(const FileRange& archive, Format format);

}  // namespace shard::archive
