// A zip's central directory, for reading stored members in place. libarchive tells neither where a
// member's bytes lie nor their CRC, and visits each local header in turn.
#pragma once

#include <functional>
#include <optional>

#include "formats/common/bytes.h"

namespace shard::zip {

struct ZipEntry {
  std::string name;
  std::uint64_t header_offset = 0;  ///< Of its local header.
  std::uint64_t size = 0;           ///< Uncompressed.
  std::uint32_t crc = 0;
  /// A file or folder whose bytes and name can be taken as they are.
  bool is_plain = false;
  bool is_link = false;

  [[nodiscard]] bool is_folder() const { return name.ends_with('/') || name.ends_with('\\'); }
  [[nodiscard]] std::size_t header_bytes() const;
};

/// Gives fewer bytes only at the end of the zip.
using ReadAt = std::function<std::string(std::uint64_t offset, std::size_t bytes)>;

bool has_magic(std::string_view start);

/// Visits every entry. Throws FormatError.
void read_directory(const ReadAt& read, std::uint64_t zip_bytes,
                    const std::function<void(ZipEntry&)>& visit);

/// With slashes, if it has only the backslashes that some Windows programs write. In Shift JIS and
/// its kin, that byte may also be half of a character.
std::string with_slashes(std::string name);

/// Where an entry's bytes begin, given its header_bytes(). Nothing if they are not its header.
std::optional<std::uint64_t> data_offset(const ZipEntry& entry, std::string_view local_header);

/// Zip's and gzip's checksum, continuing from that of whatever came before.
std::uint32_t crc32(Bytes bytes, std::uint32_t before = 0);

}  // namespace shard::zip
