// Parses numbers, normalises Unicode (utf8proc), escapes and hashes (xxHash) names and text.
#include "formats/common/text.h"

#include <fmt/format.h>
#include <utf8proc.h>
#include <xxhash.h>

#include <charconv>
#include <cmath>
#include <cstdlib>
#include <memory>

namespace shard {
namespace {

const utf8proc_uint8_t* utf8_data(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

bool is_terminal_control(utf8proc_int32_t c) {
  const bool control = c < 0x20 || (c >= 0x7F && c < 0xA0);
  const bool reorders = (c >= 0x2028 && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
  return control || reorders;
}

std::string escape(std::string_view text, bool for_terminal) {
  std::string out;
  while (!text.empty()) {
    utf8proc_int32_t character = 0;
    const auto length = utf8proc_iterate(utf8_data(text), std::ssize(text), &character);
    const std::string_view unit = text.substr(0, length > 0 ? static_cast<std::size_t>(length) : 1);
    if (length > 0 && !(for_terminal && is_terminal_control(character))) {
      out += unit;
    } else {
      for (const char byte : unit) out += fmt::format("\\x{:02x}", static_cast<std::uint8_t>(byte));
    }
    text.remove_prefix(unit.size());
  }
  return out;
}

template <class Number>
std::optional<Number> parse_whole(std::string_view text) {
  Number value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

std::string normalize(std::string_view text, utf8proc_option_t form) {
  if (std::ranges::all_of(text, is_ascii)) return std::string(text);
  utf8proc_uint8_t* mapped = nullptr;
  const auto length = utf8proc_map(utf8_data(text), std::ssize(text), &mapped,
                                   static_cast<utf8proc_option_t>(UTF8PROC_STABLE | form));
  const std::unique_ptr<void, decltype(&std::free)> owner(mapped, &std::free);
  if (length == UTF8PROC_ERROR_NOMEM) throw std::bad_alloc();
  if (length < 0) return std::string(text);
  return {reinterpret_cast<const char*>(mapped), static_cast<std::size_t>(length)};
}

}  // namespace

std::string ascii_lower(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = ascii_lower(c);
  return lower;
}

std::string ascii_upper(std::string_view text) {
  std::string upper(text);
  for (char& c : upper) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  return upper;
}

std::optional<std::uint64_t> parse_unsigned(std::string_view text) {
  return parse_whole<std::uint64_t>(text);
}

std::optional<double> parse_decimal(std::string_view text) {
  std::string digits(text);
  std::ranges::replace(digits, ',', '.');
  const std::optional<double> value = parse_whole<double>(digits);
  return value && std::isfinite(*value) ? value : std::nullopt;
}

std::string clipped(std::string_view text, std::size_t bytes) {
  if (text.size() <= bytes) return std::string(text);
  for (int i = 0; i < 3 && bytes > 0 && (text[bytes] & 0xC0) == 0x80; ++i) --bytes;
  return std::string(text.substr(0, bytes)) + "...";
}

std::string to_nfc(std::string_view text) { return normalize(text, UTF8PROC_COMPOSE); }

std::string to_nfd(std::string_view text) { return normalize(text, UTF8PROC_DECOMPOSE); }

std::string normalized_name(std::string_view text) {
  std::string folded = ascii_lower(
      normalize(text, static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_COMPAT |
                                                     UTF8PROC_CASEFOLD | UTF8PROC_IGNORE)));
  std::erase_if(folded, [](char c) { return is_ascii(c) && !is_ascii_alnum(c); });
  return folded;
}

std::optional<std::string_view> as_integer(std::string_view text) {
  const std::size_t point = text.find('.');
  if (point != std::string_view::npos &&
      text.find_first_not_of('0', point + 1) != std::string_view::npos)
    return std::nullopt;
  text = text.substr(0, point);
  return parse_unsigned(text.substr(text.starts_with('-') ? 1 : 0)) ? std::optional(text)
                                                                    : std::nullopt;
}

std::size_t utf8_prefix(std::string_view text) {
  std::size_t done = 0;
  while (done < text.size()) {
    utf8proc_int32_t character = 0;
    const std::string_view rest = text.substr(done);
    const auto length =
        is_ascii(rest[0]) ? 1 : utf8proc_iterate(utf8_data(rest), std::ssize(rest), &character);
    if (length <= 0) break;
    done += static_cast<std::size_t>(length);
  }
  return done;
}

std::string valid_utf8(std::string_view text) { return escape(text, false); }

std::string printable(std::string_view text) { return escape(text, true); }

std::uint64_t hash64(std::string_view text, std::uint64_t seed) {
  return XXH3_64bits_withSeed(text.data(), text.size(), seed);
}

}  // namespace shard
