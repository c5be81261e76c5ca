#pragma once

#include "reader/scan/shard_stream.h"

namespace shard {

/// Fetches ranges of a shard's plain bytes. Unless the file is plain or seekable, it is read from
/// its start, and again for each step backward. For one thread.
class ShardCursor {
 public:
  /// `shard` must outlive it. Every call may throw Error.
  explicit ShardCursor(const ShardFile& shard)
      : shard_(shard), file_(File::open(shard.path)), frames_(SeekableFile::open(shard)) {}

  /// Passes the range on in pieces. Returns how many of its bytes could be had.
  std::uint64_t read(std::uint64_t offset, std::uint64_t size,
                     const std::function<void(std::string_view)>& take);
  /// Returns the part of `into` that could be filled. For a plain file, any threads may call it.
  Bytes read_into(std::uint64_t offset, std::span<std::byte> into);

 private:
  /// Brings the piece to hold `offset`, or returns false.
  bool fetch(std::uint64_t offset, std::uint64_t wanted);
  bool stream_to(std::uint64_t offset);

  const ShardFile& shard_;
  File file_;
  std::optional<SeekableFile> frames_;
  std::unique_ptr<Engine> engine_;
  std::optional<BlockRing> ring_;
  std::optional<ShardStream> stream_;
  std::string piece_;
  std::uint64_t piece_start_ = 0;
};

}  // namespace shard
