// The decoders behind ShardStream: a compressed stream, seekable zstd frames, and decoded rows.
#include "reader/scan/shard_stream.h"

#include <fmt/format.h>

#include <algorithm>

#include "dataset/compression_error.h"
#include "formats/common/crc32c.h"
#include "formats/compress/decompressor.h"
#include "reader/row_readers.h"
#include "reader/scan/seekable_zstd.h"

namespace shard {

class StreamDecoder {
 public:
  virtual ~StreamDecoder() = default;
  /// Fills `out` unless the stream ends, and shrinks it to the unfilled rest. Throws FormatError.
  virtual void fill(std::span<std::byte>& out, StreamEnd& end) = 0;
};

namespace {

class CodecDecoder final : public StreamDecoder {
 public:
  CodecDecoder(Engine& engine, const ReadableFile& file, Codec codec, std::uint64_t memory_bytes)
      : codec_(codec),
        decompressor_(Decompressor::make(codec, memory_bytes)),
        reader_(engine, ring_, file) {}

  void fill(std::span<std::byte>& out, StreamEnd& end) override {
    while (true) {
      try {
        decompressor_->decompress(stored_, out);
      } catch (const FormatError&) {
        end.verified_bytes = decompressor_->verified_bytes();
        throw;
      }
      if (out.empty()) return;
      const auto block = reader_.next();
      if (!block) break;
      stored_ = block->bytes;
      end.stored_bytes += stored_.size();
      end.stored_crc = crc32c(stored_, end.stored_crc);
    }
    end.trailing_bytes = decompressor_->is_between_streams() ? decompressor_->trailing_bytes() : 0;
    end.is_cut = !decompressor_->is_between_streams();
    if (end.is_cut)
      throw FormatError(
          fmt::format("the file is truncated in the middle of its {} stream", name_of(codec_)));
  }

 private:
  Codec codec_;
  std::unique_ptr<Decompressor> decompressor_;
  BlockRing ring_{3, 512 << 10};
  BlockReader reader_;
  Bytes stored_;
};

/// The base for formats that decode in pieces whose size the caller cannot choose.
class PiecewiseDecoder : public StreamDecoder {
 public:
  PiecewiseDecoder(const ReadableFile& file, bool needs_checksum)
      : file_(file), needs_checksum_(needs_checksum) {}

  void fill(std::span<std::byte>& out, StreamEnd& end) final {
    while (!out.empty()) {
      if (used_ == piece_.size()) {
        piece_.clear();
        used_ = 0;
        const std::optional<double> fraction = next_piece(piece_, end);
        checksum_up_to(fraction.value_or(1), end);
        if (!fraction) return;
      }
      const std::size_t count = piece_.copy(reinterpret_cast<char*>(out.data()), out.size(), used_);
      used_ += count;
      out = out.subspan(count);
    }
  }

 protected:
  /// Returns the fraction of the file that has been read, or nothing at its end.
  virtual std::optional<double> next_piece(std::string& piece, StreamEnd& end) = 0;

 private:
  /// Decoding skips parts of the file, so the file's checksum needs reads of its own.
  void checksum_up_to(double fraction, StreamEnd& end) const {
    const auto target = static_cast<std::uint64_t>(fraction * static_cast<double>(size_));
    if (!needs_checksum_) end.stored_bytes = target;
    while (end.stored_bytes < target) {
      const std::size_t wanted = std::min<std::uint64_t>(target - end.stored_bytes, 1 << 20);
      const std::string stored = file_.read_text(end.stored_bytes, wanted);
      if (stored.size() != wanted) {
        throw Error(ErrorKind::io, {.path = file_.name(), .offset = end.stored_bytes},
                    "the file was truncated while it was being read. Stop whatever is changing the "
                    "file, and run the command again");
      }
      end.stored_crc = crc32c(as_bytes(stored), end.stored_crc);
      end.stored_bytes += stored.size();
    }
  }

  const ReadableFile& file_;
  bool needs_checksum_;
  std::uint64_t size_ = file_.size();
  std::string piece_;
  std::size_t used_ = 0;
};

class FrameSkippingDecoder final : public PiecewiseDecoder {
 public:
  FrameSkippingDecoder(const ReadableFile& file, SeekableZstd frames)
      : PiecewiseDecoder(file, true), frames_(std::move(frames)) {}

 private:
  std::optional<double> next_piece(std::string& piece, StreamEnd& end) override {
    if (next_ == frames_.frames()) return std::nullopt;
    const std::uint64_t begin = frames_.start_of(next_);
    std::optional<std::string> frame = frames_.decompress(next_++);
    end.verified_bytes = frames_.start_of(next_);
    if (!frame) {
      end.failure = "zstd: a frame is not valid";
      end.holes.emplace_back(begin, end.verified_bytes);
    }
    piece = frame ? std::move(*frame) : std::string(end.verified_bytes - begin, '\0');
    return static_cast<double>(next_) / static_cast<double>(frames_.frames());
  }

  SeekableZstd frames_;
  std::size_t next_ = 0;
};

class RowDecoder final : public PiecewiseDecoder {
 public:
  RowDecoder(const ShardFile& shard, const ReadableFile& file, bool needs_checksum)
      : PiecewiseDecoder(file, needs_checksum),
        rows_file_(file),
        format_(shard.type.format),
        key_stem_(shard.key_stem) {}

 private:
  std::optional<double> next_piece(std::string& piece, StreamEnd& end) override try {
    if (!reader_) reader_ = open_row_reader(format_, rows_file_, key_stem_);
    if (!reader_->read_records(piece)) return std::nullopt;
    end.verified_bytes += piece.size();
    return reader_->share_read();
  } catch (const IncompleteRows& error) {
    end.is_cut = true;
    end.code = error.code();
    throw;
  } catch (const row::UnsupportedRow& error) {
    throw unsupported_rows_error(rows_file_, error);
  }

  const ReadableFile& rows_file_;
  Format format_;
  std::string key_stem_;
  std::unique_ptr<RowReader> reader_;
};

}  // namespace

ShardStream::ShardStream(Engine& engine, const BlockRing& ring, const ShardFile& shard,
                         const ReadableFile& file, BlockReader::Reclaim reclaim,
                         bool skips_bad_frames, std::uint64_t memory_bytes)
    : ring_(ring),
      name_(shard.name()),
      is_recorded_(shard.recorded != nullptr),
      reclaim_(std::move(reclaim)) {
  if (shard.type.is_uncompressed()) {
    reader_.emplace(engine, ring, file, reclaim_);
  } else if (shard.type.has_row_reader()) {
    // Without a manifest, the checksum would only download the file a second time.
    const bool needs_checksum = is_recorded_ || (shard.type.is_parquet() && !is_url(shard.path));
    decoder_ = std::make_unique<RowDecoder>(shard, file, needs_checksum);
  } else if (auto frames =
                 skips_bad_frames ? SeekableZstd::open(shard.type.codec, file) : std::nullopt) {
    decoder_ = std::make_unique<FrameSkippingDecoder>(file, std::move(*frames));
  } else {
    decoder_ = std::make_unique<CodecDecoder>(engine, file, shard.type.codec, memory_bytes);
  }
}

ShardStream::~ShardStream() = default;

std::optional<RingBlock> ShardStream::next() {
  if (reader_) return reader_->next();
  if (has_ended_) return std::nullopt;
  const std::size_t slot = blocks_++ % ring_.slots();
  if (reclaim_) reclaim_(slot);
  const std::uint64_t stored_before = end_.stored_bytes;
  std::span<std::byte> out = ring_.slot(slot);
  try {
    decoder_->fill(out, end_);
    has_ended_ = !out.empty();
  } catch (const FormatError& error) {
    // A shard that a manifest lists could once be read, so a new dictionary or filter is damage.
    const auto* unsupported = dynamic_cast<const UnsupportedCompression*>(&error);
    if (unsupported != nullptr && (!is_recorded_ || unsupported->needed_bytes() > 0))
      throw compression_error(name_, *unsupported);
    end_.failure = error.what();
    has_ended_ = true;
  }
  return RingBlock{ring_.slot(slot).first(ring_.block_bytes() - out.size()), slot,
                   end_.stored_bytes - stored_before};
}

}  // namespace shard
