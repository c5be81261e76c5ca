// Compression in frames that know nothing of each other, so that many threads can make one file.
#pragma once

#include <optional>
#include <vector>

#include "formats/common/bytes.h"
#include "formats/shard/format_traits.h"

namespace shard {

/// What a frame holds, and takes in the file.
struct Frame {
  std::uint32_t stored_bytes = 0;
  std::uint32_t uncompressed_bytes = 0;
  std::uint32_t gzip_crc = 0;  ///< Of the plain bytes, for gzip alone.
};

/// The plain bytes in each frame but the last, and the most that they can be compressed to.
inline constexpr std::size_t frame_bytes = 2 << 20;
inline constexpr std::size_t max_stored_frame_bytes = frame_bytes + (frame_bytes / 128);

/// A file is its opening, its frames and its ending. For zstd that is the seekable format. For
/// gzip it is one member, since Python's streaming readers stop after the first.
std::string file_opening(Codec codec);
Frame compress_frame(Codec codec, int level, Bytes plain, std::span<std::byte> into);
std::string file_ending(Codec codec, std::span<const Frame> frames);

/// A zstd frame that holds `plain` as it is, so that its size does not depend on the content.
std::string uncompressed_frame(std::string_view plain);

/// Python's zstd package, by which MDS is read, loses count of a file's frames at one that is as
/// large as all after it, unless just one follows. Gives a frame to skip that prevents that, if
/// needed.
std::string padding_frame(std::span<const Frame> frames);

/// How many of a zstd file's last bytes are its seek table, by its last nine. 0 if it has none.
inline constexpr std::size_t seek_footer_bytes = 9;
std::uint64_t seek_table_bytes(std::string_view footer);
/// Gives nothing unless the table's frames are all of a file of that size.
std::optional<std::vector<Frame>> parse_seek_table(std::string_view table,
                                                   std::uint64_t file_bytes);

/// Those of the libraries, on which the compressed bytes depend.
std::string compressor_versions();

}  // namespace shard
