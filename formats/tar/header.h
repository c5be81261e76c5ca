// Tar headers: writing ustar, and parsing ustar, GNU and v7.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "formats/common/bytes.h"

namespace shard::tar {

inline constexpr std::size_t block_bytes = 512;
/// Two zero blocks end an archive.
inline constexpr std::size_t trailer_bytes = 2 * block_bytes;
inline constexpr std::size_t max_name_bytes = 100;
/// The most that ustar's eleven octal digits can state. Larger members need a pax record.
inline constexpr std::uint64_t max_ustar_size = (std::uint64_t{1} << 33) - 1;

constexpr std::size_t digits_of(std::uint64_t number) {
  return number < 10 ? 1 : 1 + digits_of(number / 10);
}

/// A pax record states its own length, digits included. Its key here is `path` or `size`.
constexpr std::size_t pax_record_bytes(std::size_t value_bytes) {
  const std::size_t rest = value_bytes + 7;
  return rest + digits_of(rest + digits_of(rest));
}

/// The bytes that write_header() writes. A large payload or a long name adds a pax header.
constexpr std::size_t header_bytes(std::uint64_t size, std::size_t name_bytes = 0) {
  const std::size_t records = (name_bytes > max_name_bytes ? pax_record_bytes(name_bytes) : 0) +
                              (size > max_ustar_size ? pax_record_bytes(digits_of(size)) : 0);
  return records == 0 ? block_bytes : (2 * block_bytes) + round_up(records, block_bytes);
}

constexpr std::uint64_t padded(std::uint64_t size) { return round_up(size, block_bytes); }

/// Header, payload and padding together.
constexpr std::uint64_t member_bytes(std::uint64_t size, std::size_t name_bytes = 0) {
  return header_bytes(size, name_bytes) + padded(size);
}

/// Writes bytes that depend on `name` and `size` alone: plain ustar, unless either needs pax.
void write_header(std::byte* out, std::string_view name, std::uint64_t size);

/// A parsed header. Its views point into the block.
struct Header {
  std::string_view prefix;
  std::string_view name;
  std::uint64_t size = 0;
  char type = '0';
  bool sparse_map_follows = false;

  [[nodiscard]] std::string path() const;
};

/// Parses one block. Returns nothing if its checksum or its size field is wrong.
std::optional<Header> parse_header(Bytes block);

/// Rarely needed fields of a valid header, kept off the hot path.
std::string_view link_of(Bytes block);
std::uint64_t mode_of(Bytes block);
bool has_binary_size(Bytes block);
/// Whether write_header() may have written it: ustar, with a time of 0.
bool may_be_own_header(Bytes block);

/// The records of a pax header that locate or name a member.
struct PaxRecords {
  std::optional<std::string> path;
  std::optional<std::uint64_t> size;
  std::optional<std::string> link;
  bool sparse = false;
};

/// Adds the records in `text` to `records`. Returns false if they are malformed.
bool parse_pax(std::string_view text, PaxRecords& records);

}  // namespace shard::tar
