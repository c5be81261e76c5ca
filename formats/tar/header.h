// One tar header: writing plain ustar, and parsing ustar, GNU and v7.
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

/// What write_header() writes for a payload of this size.
constexpr std::size_t header_bytes(std::uint64_t size) {
  return size > max_ustar_size ? 3 * block_bytes : block_bytes;
}

constexpr std::uint64_t padded(std::uint64_t size) { return round_up(size, block_bytes); }

/// Header, payload and padding together.
constexpr std::uint64_t member_bytes(std::uint64_t size) {
  return header_bytes(size) + padded(size);
}

/// Writes header_bytes(size) bytes that depend on `name` and `size` alone. `name` must fit.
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

/// Parses one block. Gives nothing if its checksum or its size field is wrong.
std::optional<Header> parse_header(Bytes block);

/// Fields of a valid header that few need, and that are kept off its hot path.
std::string_view link_of(Bytes block);
std::uint64_t mode_of(Bytes block);
bool has_binary_size(Bytes block);

/// The records of a pax header that bear on finding and naming a member.
struct PaxRecords {
  std::optional<std::string> path;
  std::optional<std::uint64_t> size;
  std::optional<std::string> link;
  bool sparse = false;
};

/// Adds the records in `text` to `records`. Returns false if they are malformed.
bool parse_pax(std::string_view text, PaxRecords& records);

}  // namespace shard::tar
