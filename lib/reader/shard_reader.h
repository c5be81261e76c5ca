// ShardReader: fetches members from anywhere in one shard, and verifies their checksums.
#pragma once

#include "reader/read_plan.h"
#include "reader/sample_chunk.h"
#include "reader/scan/seekable_zstd.h"
#include "reader/scan/shard_stream.h"

namespace shard {

using PieceSink = std::function<void(std::string_view)>;

/// Offsets count uncompressed bytes. Unless the shard is uncompressed or seekable zstd, the reader
/// decodes it from the start and keeps its position, so reading in order takes linear time. Use
/// from one thread at a time. Every call throws Error if the file cannot be read.
class ShardReader {
 public:
  using Allocate = std::function<std::shared_ptr<std::byte[]>(std::size_t bytes)>;

  /// `shard` must outlive the reader. A step back of more than `history_bytes` restarts decoding.
  explicit ShardReader(const ShardFile& shard, std::size_t history_bytes = 0);

  /// Passes a member to `take` in pieces, before its status is known.
  MemberStatus read(const Extent& extent, const PieceSink& take);
  /// Fills a chunk with one read, and returns the number of bytes read. Damage becomes its
  /// `faults`. If the shard is uncompressed, several threads may call this at once.
  std::uint64_t read(SampleChunk& chunk, const Allocate& allocate);

 private:
  /// Returns how many bytes of the range exist.
  std::uint64_t read_range(std::uint64_t offset, std::uint64_t size, const PieceSink& take);
  /// Each returns some bytes from `offset` on, or none at the end of the shard and at damage.
  std::string_view frame_at(std::uint64_t offset);
  std::string_view stream_at(std::uint64_t offset);

  const ShardFile& shard_;
  std::unique_ptr<ReadableFile> file_;

  std::optional<SeekableZstd> frames_;
  /// The last frames that were decoded, each with its number, at that number modulo their count.
  std::vector<std::pair<std::optional<std::size_t>, std::string>> decoded_frames_;

  std::unique_ptr<Engine> engine_;
  std::optional<BlockRing> ring_;  ///< Holds the last blocks that were decoded.
  std::optional<ShardStream> stream_;
  std::uint64_t decoded_bytes_ = 0;
  std::uint64_t decoded_blocks_ = 0;
};

/// The Error for a member that is not intact.
Error damaged_member_error(Location where, std::string_view field, MemberStatus status);

}  // namespace shard
