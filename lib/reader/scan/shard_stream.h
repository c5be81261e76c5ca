// A shard's plain bytes, whether its file holds them as they are, compressed, or as Parquet.
#pragma once

#include "formats/compress/frames.h"
#include "io/block_reader.h"
#include "reader/locate/locate.h"

namespace shard {

/// What is known of a shard's file once its plain bytes have ended.
struct StreamEnd {
  std::string failure;             ///< Why they ended early or have holes, if so.
  bool is_cut = false;             ///< Then all bytes that came are as good as any.
  std::uint64_t proven_bytes = 0;  ///< Otherwise only these are, but for the holes.
  std::vector<std::pair<std::uint64_t, std::uint64_t>> holes;
  /// Of the file itself, unless its bytes are the plain ones.
  std::uint64_t stored_bytes = 0;
  std::uint32_t stored_crc = 0;
};

/// The frames of a zstd file that has a seek table.
class SeekableFile {
 public:
  /// Gives nothing for any other file.
  static std::optional<SeekableFile> open(const ShardFile& shard);

  [[nodiscard]] std::size_t frames() const { return stored_.size() - 1; }
  /// This also takes frames().
  [[nodiscard]] std::uint64_t plain_start(std::size_t frame) const { return plain_[frame]; }
  /// frames() if the offset is past the end.
  [[nodiscard]] std::size_t frame_at(std::uint64_t plain_offset) const;
  /// Gives nothing if the frame is damaged.
  [[nodiscard]] std::optional<std::string> expand(std::size_t frame) const;

 private:
  File file_;
  std::vector<std::uint64_t> stored_{0};
  std::vector<std::uint64_t> plain_{0};
};

/// Reads from start to end, through a ring. Calls throw Error only if the file cannot be read.
class ShardStream {
 public:
  struct Block : BlockReader::Block {
    std::uint64_t stored_bytes = 0;  ///< Those of the file that it accounts for.
  };
  class Decoder;

  /// The arguments must outlive it. With `mends`, a damaged frame gives zeros and not the end.
  ShardStream(Engine& engine, const BlockRing& ring, const ShardFile& shard, const File& file,
              BlockReader::Reclaim reclaim = {}, bool mends = false);
  ~ShardStream();

  /// Valid until the next call. After one that does not fill its slot, only empty ones may come.
  std::optional<Block> next();
  [[nodiscard]] const StreamEnd& end() const { return end_; }

 private:
  const BlockRing& ring_;
  BlockReader::Reclaim reclaim_;
  StreamEnd end_;
  std::optional<BlockReader> reader_;
  std::unique_ptr<Decoder> decoder_;
  std::size_t blocks_ = 0;
  bool has_ended_ = false;
};

}  // namespace shard
