// Text as people save it, turned into UTF-8.
#pragma once

#include <iconv.h>

#include <string>
#include <string_view>

namespace shard {

inline constexpr const char* windows_encoding = "WINDOWS-1252";

struct ByteOrderMark {
  std::string_view encoding;  ///< By its name in iconv. Empty if the start does not tell.
  std::size_t mark_bytes = 0;
};

/// Goes by a byte-order mark, or else by the NULs in every other byte of Latin text in UTF-16.
ByteOrderMark sniff_encoding(std::string_view start);

class ToUtf8 {
 public:
  /// Throws FormatError for an encoding that is not known.
  explicit ToUtf8(const std::string& encoding);
  ToUtf8(const ToUtf8&) = delete;
  ToUtf8& operator=(const ToUtf8&) = delete;
  ~ToUtf8() { iconv_close(converter_); }

  /// Appends to `out`, and returns how many bytes it took. It stops at a character that is invalid,
  /// or that the end of `in` cuts.
  std::size_t convert(std::string_view in, std::string& out);

 private:
  iconv_t converter_;
};

/// `text` itself if it is UTF-8, and otherwise what Windows would make of it.
std::string guess_utf8(std::string_view text);

}  // namespace shard
