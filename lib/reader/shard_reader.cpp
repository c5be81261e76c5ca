// Implements ShardReader by positioned reads, by zstd frames, or on a ShardStream.
#include "reader/shard_reader.h"

#include <fmt/format.h>

#include <limits>

namespace shard {
namespace {

constexpr std::size_t decoded_block_bytes = 256 << 10;
constexpr std::uint64_t max_read_bytes = 4 << 20;
/// A remote member up to this size is passed on only after it could have been fetched again.
constexpr std::uint64_t max_held_bytes = 64 << 20;
constexpr unsigned max_restarts = 3;

}  // namespace

ChunkRead::ChunkRead(SampleChunk& chunk, std::size_t alignment, const Allocate& allocate)
    // No gap is too large, so there is a single range.
    : chunk_(chunk), plan_(alignment, std::numeric_limits<std::int64_t>::max()) {
  const Index& index = *chunk.index;
  const std::size_t end = index.first_member(chunk.first + chunk.count);
  for (std::size_t member = index.first_member(chunk.first); member < end; ++member)
    plan_.add(index.extent(member));
  wanted_bytes_ = plan_.ranges().front().size;
  chunk.offset = plan_.ranges().front().offset;
  chunk.memory = allocate(plan_.buffer_bytes());
}

std::uint64_t ChunkRead::finish(const ShardFile& shard, std::uint64_t bytes) {
  bytes = std::min<std::uint64_t>(bytes, wanted_bytes_);
  plan_.ranges().front().missing_bytes = wanted_bytes_ - bytes;
  const Index& index = *chunk_.index;
  const std::size_t first_member = index.first_member(chunk_.first);
  chunk_.faults.clear();
  for (std::size_t sample = chunk_.first; sample < chunk_.first + chunk_.count; ++sample) {
    for (const std::size_t member : index.members_of(sample)) {
      const MemberStatus status = plan_.verify(member - first_member, chunk_.memory.get());
      if (status == MemberStatus::intact) continue;
      const Location where = shard.at(index.extent(member).offset, index.key(sample));
      chunk_.faults.emplace(sample, damaged_member_error(where, index.field(member), status));
    }
  }
  return bytes - std::min(bytes, index.extent(first_member).offset - offset());
}

ShardReader::ShardReader(const ShardFile& shard, std::unique_ptr<ReadableFile> file,
                         std::size_t history_bytes)
    : shard_(shard), file_(std::move(file)), frames_(SeekableZstd::open(shard.type.codec, *file_)) {
  if (frames_) decoded_frames_.resize(1 + divide_up(history_bytes, frame_bytes));
  if (shard.type.is_uncompressed() || frames_) return;
  engine_ = make_inline_engine();
  ring_.emplace(1 + divide_up(history_bytes, decoded_block_bytes), decoded_block_bytes);
}

MemberStatus ShardReader::read(const Extent& extent, const PieceSink& take) {
  if (!is_remote_ || extent.size > max_held_bytes) return read_once(extent, take);
  std::string content;
  const auto hold = [&](std::string_view piece) { content += piece; };
  MemberStatus status = read_once(extent, hold);
  if (status != MemberStatus::intact && forget(extent.offset, extent.size)) {
    content.clear();
    status = read_once(extent, hold);
  }
  if (!content.empty()) take(content);
  return status;
}

std::uint64_t ShardReader::read(SampleChunk& chunk, const Allocate& allocate) {
  const std::uint64_t bytes = read_once(chunk, allocate);
  if (chunk.faults.empty() || !is_remote_) return bytes;
  const std::uint64_t end = chunk.index->start_of(chunk.first + chunk.count);
  return forget(chunk.offset, end - chunk.offset) ? read_once(chunk, allocate) : bytes;
}

bool ShardReader::forget(std::uint64_t offset, std::uint64_t size) {
  if (shard_.type.is_uncompressed()) {
    file_->forget(offset, size);
    return true;
  }
  // Decoding starts again, so real damage would make reading in order take quadratic time.
  if (restarts_++ >= max_restarts) return false;
  file_->forget(0, file_->size());
  stream_.reset();
  for (auto& [number, frame] : decoded_frames_) number.reset();
  return true;
}

MemberStatus ShardReader::read_once(const Extent& extent, const PieceSink& take) {
  std::uint32_t crc = 0;
  const std::uint64_t bytes = read_range(extent.offset, extent.size, [&](std::string_view piece) {
    crc = crc32c(as_bytes(piece), crc);
    take(piece);
  });
  if (bytes < extent.size) return MemberStatus::truncated;
  return crc == extent.crc ? MemberStatus::intact : MemberStatus::mismatch;
}

std::uint64_t ShardReader::read_once(SampleChunk& chunk, const Allocate& allocate) {
  ChunkRead read(chunk, 1, allocate);
  std::byte* out = read.memory().data();
  const std::uint64_t bytes =
      shard_.type.is_uncompressed()
          ? file_->read_some(read.offset(), {out, read.wanted_bytes()})
          : read_range(read.offset(), read.wanted_bytes(), [&](std::string_view piece) {
              out = std::ranges::copy(as_bytes(piece), out).out;
            });
  return read.finish(shard_, bytes);
}

std::uint64_t ShardReader::read_range(std::uint64_t offset, std::uint64_t size,
                                      const PieceSink& take) {
  std::uint64_t done = 0;
  for (std::string stored; done < size;) {
    std::string_view piece;
    if (shard_.type.is_uncompressed()) {
      piece = stored = file_->read_text(offset + done, std::min(size - done, max_read_bytes));
    } else {
      piece = (frames_ ? frame_at(offset + done) : stream_at(offset + done)).substr(0, size - done);
    }
    if (piece.empty()) break;
    take(piece);
    done += piece.size();
  }
  return done;
}

std::string_view ShardReader::frame_at(std::uint64_t offset) {
  const std::size_t number = frames_->frame_at(offset);
  if (number == frames_->frames()) return {};
  auto& [held_number, frame] = decoded_frames_[number % decoded_frames_.size()];
  if (held_number != number) frame = frames_->decompress(number).value_or("");
  held_number = number;
  return frame.empty() ? "" : std::string_view(frame).substr(offset - frames_->start_of(number));
}

std::string_view ShardReader::stream_at(std::uint64_t offset) try {
  const std::uint64_t block = offset / decoded_block_bytes;
  if (!stream_ || block + ring_->slots() < decoded_blocks_) {
    stream_.emplace(*engine_, *ring_, shard_, *file_);
    decoded_bytes_ = decoded_blocks_ = 0;
  }
  for (; offset >= decoded_bytes_; ++decoded_blocks_) {
    const std::optional<RingBlock> next = stream_->next();
    if (!next) return {};
    decoded_bytes_ += next->bytes.size();
  }
  return as_text(ring_->slot(block % ring_->slots()))
      .substr(offset % decoded_block_bytes, decoded_bytes_ - offset);
} catch (...) {
  stream_.reset();  // it may have stopped in the middle of a block
  throw;
}

Error damaged_member_error(Location where, std::string_view field, MemberStatus status) {
  return {ErrorKind::data, std::move(where),
          fmt::format("the sample's {} member {}. Restore the shard from a copy", field,
                      status == MemberStatus::mismatch ? "does not match its checksum"
                                                       : "is truncated or cannot be decompressed")};
}

}  // namespace shard
