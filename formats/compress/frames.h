// Compression in independent frames, so that many threads can compress one file.
#pragma once

#include <optional>
#include <vector>

#include "formats/common/bytes.h"
#include "formats/shard/format_traits.h"

namespace shard {

struct Frame {
  std::uint32_t stored_bytes = 0;
  std::uint32_t uncompressed_bytes = 0;
  std::uint32_t gzip_crc = 0;  ///< Of the uncompressed bytes. Only gzip uses it.
};

/// The uncompressed size of each frame but the last, and the bound on its compressed size.
inline constexpr std::size_t frame_bytes = 2 << 20;
inline constexpr std::size_t max_stored_frame_bytes = frame_bytes + (frame_bytes / 128);

/// A file is a header, the frames and a trailer. For zstd that is the seekable format. For
/// gzip it is one member, since Python's streaming readers stop after the first.
std::string file_header(Codec codec);
Frame compress_frame(Codec codec, int level, Bytes data, std::span<std::byte> into);
std::string file_trailer(Codec codec, std::span<const Frame> frames);

/// A zstd frame that holds `data` as it is, so that its size does not depend on the content.
std::string uncompressed_frame(std::string_view data);

/// MDS is read with Python's zstd package, which miscounts a file's frames if one is larger than
/// all later ones together, unless just one follows. Returns a skippable frame that prevents this.
std::string padding_frame(std::span<const Frame> frames);

/// The size of a zstd file's seek table, given the file's last nine bytes. 0 if it has none.
inline constexpr std::size_t seek_footer_bytes = 9;
std::uint64_t seek_table_bytes(std::string_view footer);
/// Returns nothing unless the table and its frames add up to `file_bytes`.
std::optional<std::vector<Frame>> parse_seek_table(std::string_view table,
                                                   std::uint64_t file_bytes);

/// The library versions, on which the compressed bytes depend.
std::string compressor_versions();

}  // namespace shard
