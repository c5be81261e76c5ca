// Recognises archives and compressors by their first bytes, including some that cannot be read.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace shard {

enum class ArchiveFormat : std::uint8_t { tar, compressed, zip, seven_zip, unsupported };

struct ArchiveSignature {
  std::string_view magic;
  std::string_view name;
  ArchiveFormat format;
};

/// Nothing for a tar, for the codecs of sniff_codec(), and for unknown bytes.
std::optional<ArchiveSignature> find_archive_signature(std::string_view start);

/// Takes the first 512 bytes. Nothing if they are unknown.
std::optional<ArchiveFormat> sniff_archive_format(std::string_view start);

}  // namespace shard
