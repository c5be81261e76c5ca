// Zip directory: finds a zip's stored members, so that they can be read in place.
// libarchive tells neither a member's offset nor its CRC, and visits every local header in turn.
#pragma once

#include <functional>
#include <optional>

#include "formats/common/bytes.h"

namespace shard::zip {

struct ZipEntry {
  std::string name;
  std::uint64_t header_offset = 0;  ///< The offset of the local header.
  std::uint64_t size = 0;           ///< Uncompressed.
  std::uint32_t crc = 0;
  /// An uncompressed, unencrypted file or folder, whose name needs no conversion.
  bool is_verbatim = false;
  bool is_link = false;

  [[nodiscard]] bool is_folder() const { return name.ends_with('/') || name.ends_with('\\'); }
  [[nodiscard]] std::size_t header_bytes() const;
};

/// Returns fewer bytes only at the end of the zip.
using ReadAt = std::function<std::string(std::uint64_t offset, std::size_t bytes)>;

bool has_magic(std::string_view start);

/// Visits every entry. Throws FormatError.
void read_directory(const ReadAt& read, std::uint64_t zip_bytes,
                    const std::function<void(ZipEntry&)>& visit);

/// Turns backslashes into slashes, if a name has only those, as from some Windows programs. Spares
/// a backslash that may be the second byte of a character in Shift JIS or the like.
std::string with_slashes(std::string name);

/// The offset of an entry's data, given the first header_bytes() of its local header. Nothing if
/// the header does not match the entry.
std::optional<std::uint64_t> data_offset(const ZipEntry& entry, std::string_view local_header);

/// The CRC-32 of zip and gzip, continuing from `before`.
std::uint32_t crc32(Bytes bytes, std::uint32_t before = 0);

}  // namespace shard::zip
