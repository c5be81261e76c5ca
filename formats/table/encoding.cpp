#include "formats/table/encoding.h"

#include <array>
#include <cerrno>

#include "formats/common/bytes.h"
#include "formats/common/text.h"

namespace shard {

ByteOrderMark sniff_encoding(std::string_view start) {
  using namespace std::string_view_literals;
  using Mark = std::pair<std::string_view, std::string_view>;
  constexpr auto marks = std::to_array<Mark>({{"\xef\xbb\xbf", "UTF-8"},
                                              {"\xff\xfe\0\0"sv, "UTF-32LE"},
                                              {"\0\0\xfe\xff"sv, "UTF-32BE"},
                                              {"\xff\xfe", "UTF-16LE"},
                                              {"\xfe\xff", "UTF-16BE"}});
  for (const auto& [mark, encoding] : marks) {
    if (start.starts_with(mark)) return {encoding, mark.size()};
  }
  // Most pairs must agree, since a list of names ended by NULs has some too.
  std::array<std::size_t, 2> nuls{};
  for (std::size_t i = 0; i < start.size(); ++i) nuls.at(i % 2) += start[i] == '\0' ? 1U : 0U;
  const bool has_line_break = start.find('\n') != std::string_view::npos || start.size() < 64;
  const auto is_wide = [&](std::size_t side) {
    return start.size() > 8 && has_line_break && nuls.at(side) > start.size() / 4 &&
           nuls.at(1 - side) <= nuls.at(side) / 8;
  };
  return {is_wide(1) ? "UTF-16LE" : is_wide(0) ? "UTF-16BE" : ""};
}

ToUtf8::ToUtf8(const std::string& encoding) : converter_(iconv_open("UTF-8", encoding.c_str())) {
  if (reinterpret_cast<std::intptr_t>(converter_) == -1) {
    throw FormatError("there is no encoding '" + encoding + "' here; iconv --list names them");
  }
}

std::size_t ToUtf8::convert(std::string_view in, std::string& out) {
  char* from = const_cast<char*>(in.data());  // iconv does not write through it
  std::size_t from_left = in.size();
  for (bool full = true; full;) {
    std::size_t room = (2 * from_left) + 16;
    out.resize(out.size() + room);
    char* to = out.data() + out.size() - room;
    full = iconv(converter_, &from, &from_left, &to, &room) == static_cast<std::size_t>(-1) &&
           errno == E2BIG;
    out.resize(out.size() - room);
  }
  return in.size() - from_left;
}

std::string guess_utf8(std::string_view text) {
  std::string converted;
  const bool converts =
      !is_utf8(text) && ToUtf8(windows_encoding).convert(text, converted) == text.size();
  return converts ? converted : std::string(text);
}

}  // namespace shard
