// A TFRecord file's records: a header with the length, the payload, and the payload's checksum.
#pragma once

#include <optional>

#include "formats/common/crc32c.h"

namespace shard::tfrecord {

inline constexpr std::size_t header_bytes = 12;
inline constexpr std::size_t footer_bytes = 4;

/// A checksum as the file stores it.
constexpr std::uint32_t masked(std::uint32_t crc) { return std::rotr(crc, 15) + 0xA282EAD8; }

inline void put_header(std::string& out, std::uint64_t length) {
  put(out, length);
  put(out, masked(crc32c(as_bytes(out).last(sizeof length))));
}

/// The payload's length, if `bytes` begin with a valid header.
inline std::optional<std::uint64_t> parse_header(std::string_view bytes) {
  if (bytes.size() < header_bytes ||
      masked(crc32c(as_bytes(bytes).first(8))) != load<std::uint32_t>(&bytes[8])) {
    return std::nullopt;
  }
  return load<std::uint64_t>(bytes.data());
}

}  // namespace shard::tfrecord
