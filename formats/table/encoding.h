// Text encodings: recognises Unicode by its first bytes, and converts any encoding to UTF-8.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace shard {

inline constexpr const char* windows_encoding = "WINDOWS-1252";

struct SniffedEncoding {
  std::string_view name;       ///< As iconv spells it. Empty if the first bytes do not tell.
  std::size_t mark_bytes = 0;  ///< The length of the byte-order mark, if there is one.
};

/// Looks for a byte-order mark, and then for the NUL in every other byte of Latin text in UTF-16.
SniffedEncoding sniff_encoding(std::string_view start);

/// The project's only use of iconv. `read` returns input from an offset, and nothing at the end.
/// Returns false at an invalid character. Throws FormatError for an unknown encoding.
bool convert_to_utf8(const std::string& encoding,
                     const std::function<std::string(std::uint64_t offset)>& read,
                     const std::function<void(std::string_view)>& write);

/// A file name as UTF-8 text would spell it: read as Windows-1252 if it is that and not UTF-8.
std::string name_as_utf8(std::string_view name);

}  // namespace shard
