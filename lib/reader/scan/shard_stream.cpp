#include "reader/scan/shard_stream.h"

#include <fmt/format.h>

#include <algorithm>

#include "formats/common/crc32c.h"
#include "formats/compress/decompressor.h"
#include "parquet/load.h"

namespace shard {

using Room = std::span<std::byte>;

class ShardStream::Decoder {
 public:
  virtual ~Decoder() = default;
  /// Fills all of `room` unless the bytes end, and leaves in it what is left. Throws FormatError.
  virtual void fill(Room& room, StreamEnd& end) = 0;
};

namespace {

class Expanding final : public ShardStream::Decoder {
 public:
  Expanding(Engine& engine, const File& file, Codec codec)
      : codec_(codec), expander_(Decompressor::make(codec)), reader_(engine, ring_, file) {}

  void fill(Room& room, StreamEnd& end) override {
    while (true) {
      try {
        expander_->expand(stored_, room);
      } catch (const FormatError&) {
        end.proven_bytes = expander_->proven_bytes();
        throw;
      }
      if (room.empty()) return;
      const auto block = reader_.next();
      if (!block) break;
      stored_ = block->bytes;
      end.stored_bytes += stored_.size();
      end.stored_crc = crc32c(stored_, end.stored_crc);
    }
    end.is_cut = !expander_->is_between_streams();
    if (end.is_cut)
      throw FormatError(fmt::format("it is cut inside its {} stream", name_of(codec_)));
  }

 private:
  Codec codec_;
  std::unique_ptr<Decompressor> expander_;
  BlockRing ring_{3, 512 << 10};
  BlockReader reader_;
  Bytes stored_;
};

/// For what comes in pieces of its own size.
class Piecewise : public ShardStream::Decoder {
 public:
  explicit Piecewise(const ShardFile& shard) : file_(File::open(shard.path)) {}

  void fill(Room& room, StreamEnd& end) final {
    while (!room.empty()) {
      if (used_ == piece_.size()) {
        piece_.clear();
        used_ = 0;
        const std::optional<double> share = next_piece(piece_, end);
        account_for(share.value_or(1), end);
        if (!share) return;
      }
      const std::size_t count =
          piece_.copy(reinterpret_cast<char*>(room.data()), room.size(), used_);
      used_ += count;
      room = room.subspan(count);
    }
  }

 protected:
  /// Returns the share of the file that has been read, or nothing at its end.
  virtual std::optional<double> next_piece(std::string& piece, StreamEnd& end) = 0;
  [[nodiscard]] const File& file() const { return file_; }

 private:
  /// The pieces pass over parts of the file, so its checksum is taken beside them.
  void account_for(double share, StreamEnd& end) const {
    const auto due = static_cast<std::uint64_t>(share * static_cast<double>(size_));
    while (end.stored_bytes < due) {
      std::string stored(std::min<std::uint64_t>(due - end.stored_bytes, 1 << 20), '\0');
      file_.read_exactly(end.stored_bytes, std::as_writable_bytes(std::span(stored)));
      end.stored_crc = crc32c(as_bytes(stored), end.stored_crc);
      end.stored_bytes += stored.size();
    }
  }

  File file_;
  std::uint64_t size_ = file_.size();
  std::string piece_;
  std::size_t used_ = 0;
};

class SkipBadFrames final : public Piecewise {
 public:
  SkipBadFrames(const ShardFile& shard, SeekableFile frames)
      : Piecewise(shard), frames_(std::move(frames)) {}

 private:
  std::optional<double> next_piece(std::string& piece, StreamEnd& end) override {
    if (next_ == frames_.frames()) return std::nullopt;
    const std::uint64_t begin = frames_.plain_start(next_);
    std::optional<std::string> frame = frames_.expand(next_++);
    end.proven_bytes = frames_.plain_start(next_);
    if (!frame) {
      end.failure = "zstd: a frame is not valid";
      end.holes.emplace_back(begin, end.proven_bytes);
    }
    piece = frame ? std::move(*frame) : std::string(end.proven_bytes - begin, '\0');
    return static_cast<double>(next_) / static_cast<double>(frames_.frames());
  }

  SeekableFile frames_;
  std::size_t next_ = 0;
};

class Rows final : public Piecewise {
 public:
  explicit Rows(const ShardFile& shard)
      : Piecewise(shard), arrow_(parquet::component(shard.name())) {}

 private:
  std::optional<double> next_piece(std::string& piece, StreamEnd& end) override {
    if (!reader_) reader_ = arrow_.open(file().descriptor());
    if (!reader_->read_records(piece)) return std::nullopt;
    end.proven_bytes += piece.size();
    return reader_->share_read();
  }

  const parquet::Component& arrow_;
  std::unique_ptr<parquet::RowReader> reader_;
};

}  // namespace

std::optional<SeekableFile> SeekableFile::open(const ShardFile& shard) {
  constexpr std::uint64_t max_bytes = 64 << 20;  // of the table, and of a frame
  if (shard.type.codec != Codec::zstd) return std::nullopt;
  SeekableFile seekable;
  const File& file = seekable.file_ = File::open(shard.path);
  const std::uint64_t size = file.size();
  if (size < seek_footer_bytes) return std::nullopt;
  const std::uint64_t bytes =
      seek_table_bytes(file.read_text(size - seek_footer_bytes, seek_footer_bytes));
  if (bytes > std::min(size, max_bytes)) return std::nullopt;
  const auto frames = parse_seek_table(file.read_text(size - bytes, bytes), size);
  if (!frames) return std::nullopt;
  for (const Frame& frame : *frames) {
    if (std::max(frame.stored_bytes, frame.uncompressed_bytes) > max_bytes) return std::nullopt;
    seekable.stored_.push_back(seekable.stored_.back() + frame.stored_bytes);
    seekable.plain_.push_back(seekable.plain_.back() + frame.uncompressed_bytes);
  }
  return seekable;
}

std::size_t SeekableFile::frame_at(std::uint64_t plain_offset) const {
  return static_cast<std::size_t>(std::ranges::upper_bound(plain_, plain_offset) - plain_.begin() -
                                  1);
}

std::optional<std::string> SeekableFile::expand(std::size_t frame) const try {
  const std::string stored = file_.read_text(stored_[frame], stored_[frame + 1] - stored_[frame]);
  std::string plain(plain_[frame + 1] - plain_[frame] + 1, '\0');
  Bytes in = as_bytes(stored);
  Room room = std::as_writable_bytes(std::span(plain));
  const std::unique_ptr<Decompressor> expander = Decompressor::make(Codec::zstd);
  expander->expand(in, room);
  if (!expander->is_between_streams() || room.size() != 1) return std::nullopt;
  plain.pop_back();
  return plain;
} catch (const FormatError&) {
  return std::nullopt;
}

ShardStream::ShardStream(Engine& engine, const BlockRing& ring, const ShardFile& shard,
                         const File& file, BlockReader::Reclaim reclaim, bool mends)
    : ring_(ring), reclaim_(std::move(reclaim)) {
  if (shard.type.is_uncompressed()) {
    reader_.emplace(engine, ring, file, reclaim_);
  } else if (shard.type.format == Format::parquet) {
    decoder_ = std::make_unique<Rows>(shard);
  } else if (auto frames = mends ? SeekableFile::open(shard) : std::nullopt) {
    decoder_ = std::make_unique<SkipBadFrames>(shard, std::move(*frames));
  } else {
    decoder_ = std::make_unique<Expanding>(engine, file, shard.type.codec);
  }
}

ShardStream::~ShardStream() = default;

std::optional<ShardStream::Block> ShardStream::next() {
  if (reader_) {
    const auto block = reader_->next();
    return block ? std::optional(Block{*block, block->bytes.size()}) : std::nullopt;
  }
  if (has_ended_) return std::nullopt;
  const std::size_t slot = blocks_++ % ring_.slots();
  if (reclaim_) reclaim_(slot);
  const std::uint64_t stored_before = end_.stored_bytes;
  Room room = ring_.slot(slot);
  try {
    decoder_->fill(room, end_);
    has_ended_ = !room.empty();
  } catch (const FormatError& error) {
    end_.failure = error.what();
    has_ended_ = true;
  }
  return Block{{ring_.slot(slot).first(ring_.block_bytes() - room.size()), slot},
               end_.stored_bytes - stored_before};
}

}  // namespace shard
