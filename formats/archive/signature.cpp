// The table of archive signatures.
#include "formats/archive/signature.h"

#include <array>

#include "formats/shard/format_traits.h"
#include "formats/tar/header.h"

namespace shard {
namespace {

constexpr auto archive_signatures = std::to_array<ArchiveSignature>({
    {"PK\3\4", "zip", ArchiveFormat::zip},
    {"PK\5\6", "zip", ArchiveFormat::zip},
    {"PK\7\10", "zip", ArchiveFormat::zip},
    {"PK00PK", "zip", ArchiveFormat::zip},
    {"7z\xbc\xaf\x27\x1c", "7z", ArchiveFormat::seven_zip},
    {"\x04\x22\x4d\x18", "lz4", ArchiveFormat::compressed},
    {"\x02\x21\x4c\x18", "lz4", ArchiveFormat::compressed},
    {"LZIP", "lzip", ArchiveFormat::compressed},
    {{"\x5d\0\0", 3}, "lzma", ArchiveFormat::compressed},
    {"\x1f\x9d", "compress", ArchiveFormat::compressed},
    {"Rar!\x1a\x07", "RAR", ArchiveFormat::unsupported},
    {"\x89LZO", "lzop", ArchiveFormat::unsupported},
    {{"\xff\x06\0\0sNaPpY", 10}, "Snappy", ArchiveFormat::unsupported},
    {"MSCF", "CAB", ArchiveFormat::unsupported},
    {"070701", "cpio", ArchiveFormat::unsupported},
    {"070702", "cpio", ArchiveFormat::unsupported},
    {"070707", "cpio", ArchiveFormat::unsupported},
    {"hsqs", "SquashFS", ArchiveFormat::unsupported},
});

bool begins_as_tar(std::string_view start) {
  return start.size() >= tar::block_bytes &&
         tar::parse_header(as_bytes(start).first(tar::block_bytes));
}

}  // namespace

std::optional<ArchiveSignature> find_archive_signature(std::string_view start) {
  for (const ArchiveSignature& signature : archive_signatures) {
    if (start.starts_with(signature.magic) && !begins_as_tar(start)) return signature;
  }
  return std::nullopt;
}

std::optional<ArchiveFormat> sniff_archive_format(std::string_view start) {
  if (begins_as_tar(start)) return ArchiveFormat::tar;
  if (const auto signature = find_archive_signature(start)) return signature->format;
  if (sniff_codec(start) != Codec::none) return ArchiveFormat::compressed;
  return std::nullopt;
}

}  // namespace shard
