// SeekableZstd: random access to the frames of a zstd file that ends with a seek table.
#pragma once

#include "formats/shard/format_traits.h"
#include "io/readable_file.h"

namespace shard {

class SeekableZstd {
 public:
  /// Returns nothing for any other file. `file` must outlive the result.
  static std::optional<SeekableZstd> open(Codec codec, const ReadableFile& file);

  [[nodiscard]] std::size_t frames() const { return stored_starts_.size() - 1; }
  /// A frame's offset in the uncompressed bytes. For frames(), it is their size.
  [[nodiscard]] std::uint64_t start_of(std::size_t frame) const { return starts_[frame]; }
  /// frames() if the uncompressed offset is past the end.
  [[nodiscard]] std::size_t frame_at(std::uint64_t offset) const;
  /// Returns nothing if the frame is damaged.
  [[nodiscard]] std::optional<std::string> decompress(std::size_t frame) const;

 private:
  const ReadableFile* file_ = nullptr;
  std::vector<std::uint64_t> stored_starts_{0};
  std::vector<std::uint64_t> starts_{0};
};

}  // namespace shard
