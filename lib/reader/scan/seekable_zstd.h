// SeekableZstd: random access to the frames of a zstd file that ends with a seek table.
#pragma once

#include <algorithm>

#include "formats/compress/decompressor.h"
#include "formats/compress/frames.h"
#include "formats/shard/format_traits.h"
#include "io/file.h"

namespace shard {

class SeekableZstd {
 public:
  /// Returns nothing for any other file. `file` must outlive the result.
  static std::optional<SeekableZstd> open(Codec codec, const ReadableFile& file) {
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

  [[nodiscard]] std::size_t frames() const { return stored_starts_.size() - 1; }
  /// A frame's offset in the uncompressed bytes. For frames(), it is their size.
  [[nodiscard]] std::uint64_t start_of(std::size_t frame) const { return starts_[frame]; }
  /// frames() if the uncompressed offset is past the end.
  [[nodiscard]] std::size_t frame_at(std::uint64_t offset) const {
    return static_cast<std::size_t>(std::ranges::upper_bound(starts_, offset) - starts_.begin() -
                                    1);
  }
  /// Returns nothing if the frame is damaged.
  [[nodiscard]] std::optional<std::string> decompress(std::size_t frame) const try {
    const std::string stored =
        file_->read_text(stored_starts_[frame], stored_starts_[frame + 1] - stored_starts_[frame]);
    // One spare byte reveals a frame that is longer than the table says.
    std::string bytes(starts_[frame + 1] - starts_[frame] + 1, '\0');
    Bytes in = as_bytes(stored);
    std::span<std::byte> out = std::as_writable_bytes(std::span(bytes));
    const std::unique_ptr<Decompressor> decompressor = Decompressor::make(Codec::zstd);
    decompressor->decompress(in, out);
    if (!decompressor->is_between_streams() || decompressor->trailing_bytes() > 0 ||
        out.size() != 1)
      return std::nullopt;
    bytes.pop_back();
    return bytes;
  } catch (const FormatError&) {
    return std::nullopt;
  }

 private:
  const ReadableFile* file_ = nullptr;
  std::vector<std::uint64_t> stored_starts_{0};
  std::vector<std::uint64_t> starts_{0};
};

}  // namespace shard
