// Text helpers: parse, compare and safely print names, which may be any bytes.
#pragma once

#include <shard/error.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace shard {

/// Text for the user, with the options that it mentions. base/message.h builds one.
struct Message {
  Message() = default;
  /// Plain text, in which nothing is taken for an option.
  // NOLINTBEGIN(google-explicit-constructor)
  Message(std::string plain) : text(std::move(plain)) {}
  Message(const char* plain) : text(plain) {}
  // NOLINTEND(google-explicit-constructor)

  std::string text;  ///< With each option spelled as a command-line flag.
  std::vector<OptionHint> options;
};

/// Change ASCII letters only, whatever the locale.
std::string ascii_lower(std::string_view text);
std::string ascii_upper(std::string_view text);

constexpr char ascii_lower(char c) {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

constexpr bool is_ascii(char c) { return static_cast<unsigned char>(c) < 0x80; }
constexpr bool is_ascii_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_ascii_alnum(char c) {
  return is_ascii_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/// Nothing unless `text` is only decimal digits, and fits 64 bits.
std::optional<std::uint64_t> parse_unsigned(std::string_view text);

/// Nothing unless `text` is only a finite number. A comma may be the decimal mark.
std::optional<double> parse_decimal(std::string_view text);

/// At most `bytes`, without cutting a character, followed by `...` if there was more.
std::string clipped(std::string_view text, std::size_t bytes);

/// Unicode's normal forms. Bytes that are not UTF-8 come back unchanged.
std::string to_nfc(std::string_view text);
std::string to_nfd(std::string_view text);

/// Only the letters and digits, folded to one case and width, for comparing typed names.
std::string normalized_name(std::string_view text);

/// Returns `7`, `007` or `-1` unchanged, `7` for the `7.0` of pandas and spreadsheets, else
/// nothing.
std::optional<std::string_view> as_integer(std::string_view text);

/// How many bytes at the start are valid UTF-8.
std::size_t utf8_prefix(std::string_view text);
inline bool is_utf8(std::string_view text) { return utf8_prefix(text) == text.size(); }

/// Valid UTF-8, as JSON requires: each stray byte becomes the four characters `\xNN`.
std::string valid_utf8(std::string_view text);

/// Like valid_utf8(), but also escapes terminal controls and characters that reorder a line.
std::string printable(std::string_view text);

/// XXH3-64, whose output is frozen, so that keys and orders may be built on it.
std::uint64_t hash64(std::string_view text, std::uint64_t seed = 0);

/// What follows the last slash.
constexpr std::string_view base_name(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

/// What precedes base_name(), with its final slash.
constexpr std::string_view folders_of(std::string_view path) {
  return path.substr(0, path.rfind('/') + 1);
}

/// What follows the last dot; all of it if there is none.
constexpr std::string_view extension_of(std::string_view name) {
  return name.substr(name.rfind('.') + 1);
}

template <class Range>
constexpr bool is_one_of(std::string_view text, const Range& choices) {
  // This runs many times for each file, so the first letter spares most calls of memcmp().
  return std::ranges::any_of(choices, [&](std::string_view choice) {
    return text.empty() ? choice.empty() : choice.starts_with(text.front()) && choice == text;
  });
}

}  // namespace shard
