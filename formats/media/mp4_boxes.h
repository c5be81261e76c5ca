// Box: the unit that MP4, QuickTime and AVIF files are made of.
#pragma once

#include <algorithm>
#include <optional>

#include "formats/common/bytes.h"

namespace shard::recording {

struct BoxHeader {
  static constexpr std::size_t max_bytes = 16;

  std::string_view type;
  std::size_t bytes = 8;
  std::uint64_t box_bytes = 0;  ///< With the header. It may be more than the file has left.

  /// Nothing unless `start` begins with a plausible header. `left` is the size of its parent's
  /// rest.
  static std::optional<BoxHeader> parse(std::string_view start, std::uint64_t left) {
    if (start.size() < 8) return std::nullopt;
    BoxHeader header{start.substr(4, 4), 8, big_endian(start.substr(0, 4))};
    if (header.box_bytes == 0) header.box_bytes = left;
    if (header.box_bytes == 1) {
      header.bytes = max_bytes;
      header.box_bytes =
          start.size() < max_bytes ? max_bytes : big_endian<std::uint64_t>(start.substr(8, 8));
    }
    const auto is_letter = [](char c) { return (c >= ' ' && c <= '~') || c == '\xa9'; };
    const bool is_valid =
        header.box_bytes >= header.bytes && std::ranges::all_of(header.type, is_letter);
    return is_valid ? std::optional(header) : std::nullopt;
  }
};

/// Calls `visit(type, content)` for each box in `parent`, up to one that is not valid. A box that
/// is too long is cut to its parent.
template <class Visit>
void for_each_box(std::string_view parent, const Visit& visit) {
  while (const std::optional<BoxHeader> header = BoxHeader::parse(parent, parent.size())) {
    const std::string_view box = parent.substr(0, header->box_bytes);
    visit(header->type, box.substr(std::min(header->bytes, box.size())));
    parent.remove_prefix(box.size());
  }
}

/// The content of the first box of each type in turn, each inside the one before. Empty if missing.
template <class... Inner>
std::string_view find_box(std::string_view parent, std::string_view type, Inner... inner) {
  std::optional<std::string_view> found;
  for_each_box(parent, [&](std::string_view own, std::string_view content) {
    if (!found && own == type) found = content;
  });
  if constexpr (sizeof...(inner) > 0) return find_box(found.value_or(""), inner...);
  return found.value_or("");
}

/// Whether the file ends within its `ftyp`, `moov` or `mdat` box.
inline bool has_cut_box(std::string_view file) {
  while (const std::optional<BoxHeader> header = BoxHeader::parse(file, file.size())) {
    if (header->box_bytes > file.size())
      return header->type == "ftyp" || header->type == "moov" || header->type == "mdat";
    file.remove_prefix(header->box_bytes);
  }
  return false;
}

/// Reads big-endian numbers. Throws FormatError rather than read past the end.
class BoxReader : public ByteReader {
 public:
  using ByteReader::ByteReader;

  std::uint32_t u32() { return __builtin_bswap32(get<std::uint32_t>()); }
  std::uint64_t number(bool is_long) {
    return is_long ? __builtin_bswap64(get<std::uint64_t>()) : u32();
  }
  /// Takes the version and flags that begin many boxes. Returns whether times have 64 bits.
  bool has_long_times() { return u32() >> 24 == 1; }
};

}  // namespace shard::recording
