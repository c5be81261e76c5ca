// Decompression, piece by piece. libarchive 3.6 would not compare gzip's checksum, nor tell where a
// stream has ended.
#pragma once

#include <memory>

#include "formats/common/bytes.h"
#include "formats/shard/format_traits.h"

namespace shard {

/// Expands any number of streams, one after another.
class Decompressor {
 public:
  /// `gzip` also takes zlib's wrapping.
  static std::unique_ptr<Decompressor> make(Codec codec);

  Decompressor() = default;
  Decompressor(const Decompressor&) = delete;
  Decompressor& operator=(const Decompressor&) = delete;
  virtual ~Decompressor() = default;

  /// Works until `in` is used up or `out` is full, and leaves in both what is left. Each must be
  /// below 4 GiB. Throws FormatError, perhaps after wrong bytes have been given.
  void expand(Bytes& in, std::span<std::byte>& out);

  /// Whether the input may end here.
  [[nodiscard]] bool is_between_streams() const { return is_between_streams_; }
  /// How many of the bytes given lie in streams that have ended, and so passed their checks.
  [[nodiscard]] std::uint64_t proven_bytes() const { return proven_bytes_; }

 protected:
  /// Advances both, also when it throws. Returns true at the end of a stream.
  virtual bool step(Bytes& in, std::span<std::byte>& out) = 0;

 private:
  bool is_between_streams_ = false;
  std::uint64_t given_bytes_ = 0;
  std::uint64_t proven_bytes_ = 0;
};

}  // namespace shard
