// Decompressor: streaming gzip, zstd, xz and bzip2. libarchive 3.6 is not used because it neither
// checks gzip's CRC nor tells where a stream ends.
#pragma once

#include <memory>

#include "formats/common/bytes.h"
#include "formats/shard/format_traits.h"

namespace shard {

/// Accepts any number of concatenated streams.
class Decompressor {
 public:
  /// `gzip` also takes zlib's wrapping.
  static std::unique_ptr<Decompressor> make(Codec codec);

  Decompressor() = default;
  Decompressor(const Decompressor&) = delete;
  Decompressor& operator=(const Decompressor&) = delete;
  virtual ~Decompressor() = default;

  /// Runs until `in` is empty or `out` is full, and advances both. Each must be
  /// below 4 GiB. Throws FormatError, perhaps after wrong bytes were written.
  void decompress(Bytes& in, std::span<std::byte>& out);

  /// Whether the input may end here.
  [[nodiscard]] bool is_between_streams() const { return is_between_streams_; }
  /// How many output bytes belong to streams that have ended, and so passed their checksums.
  [[nodiscard]] std::uint64_t verified_bytes() const { return verified_bytes_; }

 protected:
  /// Advances `in` and `out`, even when it throws. Returns true at the end of a stream.
  virtual bool step(Bytes& in, std::span<std::byte>& out) = 0;

 private:
  bool is_between_streams_ = false;
  std::uint64_t given_bytes_ = 0;
  std::uint64_t verified_bytes_ = 0;
};

}  // namespace shard
