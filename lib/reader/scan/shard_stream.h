// ShardStream: a shard's uncompressed bytes in order, whether it is compressed, rows or neither.
#pragma once

#include "io/block_reader.h"
#include "reader/locate/locate.h"

namespace shard {

/// What is known about a shard's file once its stream has ended.
struct StreamEnd {
  std::string failure;  ///< Why the stream ended early or has holes. Empty if it did not.
  bool is_cut = false;  ///< The file is truncated, which casts no doubt on the bytes that came.
  const char* code = nullptr;  ///< The finding's code, if a RowReader gave one with `is_cut`.
  /// After any other failure, only this many bytes can be trusted, except those in `holes`.
  std::uint64_t verified_bytes = 0;
  std::vector<std::pair<std::uint64_t, std::uint64_t>> holes;
  /// The size and checksum of the file itself. Not set for an uncompressed shard.
  std::uint64_t stored_bytes = 0;
  std::uint32_t stored_crc = 0;
  std::uint64_t trailing_bytes = 0;  ///< Of the file, after its last compressed stream.
};

class StreamDecoder;

/// Throws Error only if the file cannot be read, or its compression is not supported. Damage is
/// reported by end().
class ShardStream {
 public:
  /// The engine, the ring and the file must outlive the stream. With `skips_bad_frames`, a damaged
  /// frame of seekable zstd reads as zeros instead of ending the stream. `memory_bytes` limits the
  /// decompressor's window.
  ShardStream(Engine& engine, const BlockRing& ring, const ShardFile& shard,
              const ReadableFile& file, BlockReader::Reclaim reclaim = {},
              bool skips_bad_frames = false, std::uint64_t memory_bytes = UINT64_MAX);
  ~ShardStream();

  /// Blocks take the ring's slots in turn, and all but the last fill theirs. A block of an
  /// uncompressed shard is valid until the next call, any other until its slot is used again.
  std::optional<RingBlock> next();
  [[nodiscard]] const StreamEnd& end() const { return end_; }

 private:
  const BlockRing& ring_;
  Path name_;
  bool is_recorded_;
  BlockReader::Reclaim reclaim_;
  StreamEnd end_;
  std::optional<BlockReader> reader_;
  std::unique_ptr<StreamDecoder> decoder_;
  std::size_t blocks_ = 0;
  bool has_ended_ = false;
};

}  // namespace shard
