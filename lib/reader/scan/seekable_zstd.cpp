// Reads the seek table of a zstd file, and decompresses single frames.
#include "reader/scan/seekable_zstd.h"

#include <algorithm>

#include "formats/compress/decompressor.h"
#include "formats/compress/frames.h"

namespace shard {

std::optional<SeekableZstd> SeekableZstd::open(Codec codec, const ReadableFile& file) {
  constexpr std::uint64_t max_bytes = 64 << 20;  // of the table, and of a frame
  if (codec != Codec::zstd) return std::nullopt;
  SeekableZstd seekable;
  seekable.file_ = &file;
  const std::uint64_t size = file.size();
  if (size < seek_footer_bytes) return std::nullopt;
  const std::uint64_t bytes =
      seek_table_bytes(file.read_text(size - seek_footer_bytes, seek_footer_bytes));
  if (bytes > std::min(size, max_bytes)) return std::nullopt;
  const auto frames = parse_seek_table(file.read_text(size - bytes, bytes), size);
  if (!frames) return std::nullopt;
  for (const Frame& frame : *frames) {
    if (std::max(frame.stored_bytes, frame.uncompressed_bytes) > max_bytes) return std::nullopt;
    seekable.stored_starts_.push_back(seekable.stored_starts_.back() + frame.stored_bytes);
    seekable.starts_.push_back(seekable.starts_.back() + frame.uncompressed_bytes);
  }
  return seekable;
}

std::size_t SeekableZstd::frame_at(std::uint64_t offset) const {
  return static_cast<std::size_t>(std::ranges::upper_bound(starts_, offset) - starts_.begin() - 1);
}

std::optional<std::string> SeekableZstd::decompress(std::size_t frame) const try {
  const std::string stored =
      file_->read_text(stored_starts_[frame], stored_starts_[frame + 1] - stored_starts_[frame]);
  // One spare byte reveals a frame that is longer than the table says.
  std::string bytes(starts_[frame + 1] - starts_[frame] + 1, '\0');
  Bytes in = as_bytes(stored);
  std::span<std::byte> out = std::as_writable_bytes(std::span(bytes));
  const std::unique_ptr<Decompressor> decompressor = Decompressor::make(Codec::zstd);
  decompressor->decompress(in, out);
  if (!decompressor->is_between_streams() || out.size() != 1) return std::nullopt;
  bytes.pop_back();
  return bytes;
} catch (const FormatError&) {
  return std::nullopt;
}

}  // namespace shard
