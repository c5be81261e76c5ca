// The framing, CRC and zlib payload of PNG chunks.
#include "formats/png/chunks.h"

#include <isa-l/crc.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <memory>

#include "formats/common/bytes.h"
#include "formats/common/text.h"

namespace shard {
namespace {

constexpr std::size_t framing_bytes = 12;

/// zlib does not write through its input pointers.
Bytef* zlib_bytes(std::string_view bytes) {
  return reinterpret_cast<Bytef*>(const_cast<char*>(bytes.data()));
}

std::uint32_t crc_of(std::string_view bytes) {
  return crc32_gzip_refl(0, zlib_bytes(bytes), bytes.size());
}

std::string_view after_nul(std::string_view text) {
  const std::size_t nul = text.find('\0');
  return nul == std::string_view::npos ? std::string_view() : text.substr(nul + 1);
}

/// Skips the keyword and the method; in iTXt also a flag, a language and a translated keyword.
std::string_view compressed_part(const PngChunk& chunk) {
  const std::string_view rest = after_nul(chunk.data);
  if (rest.size() < 2) return {};
  if (chunk.type == "zTXt" || chunk.type == "iCCP") return rest.substr(1);
  if (chunk.type == "iTXt" && rest[0] != '\0') return after_nul(after_nul(rest.substr(2)));
  return {};
}

}  // namespace

bool PngChunk::has_valid_crc() const {
  return crc_of(whole.substr(4, whole.size() - 8)) == big_endian(whole.substr(whole.size() - 4));
}

bool PngChunk::has_valid_type() const {
  return std::ranges::all_of(type, [](char c) { return is_ascii_alnum(c) && !is_ascii_digit(c); });
}

bool PngChunk::is_metadata() const {
  return type[0] >= 'a' && !is_one_of(type, std::array{"tRNS", "acTL", "fcTL", "fdAT"});
}

std::string_view PngChunk::keyword() const {
  return is_one_of(type, std::array{"tEXt", "zTXt", "iTXt"}) ? data.substr(0, data.find('\0')) : "";
}

std::string PngChunk::text(std::size_t max_bytes) const {
  if (!compressed_part(*this).empty()) return inflated(max_bytes);
  const std::string_view rest = after_nul(data);
  return std::string(type == "iTXt" && rest.size() >= 2 ? after_nul(after_nul(rest.substr(2)))
                                                        : rest);
}

std::string PngChunk::inflated(std::size_t max_bytes) const {
  const std::string_view compressed = compressed_part(*this);
  if (compressed.empty()) return {};
  z_stream stream{.next_in = zlib_bytes(compressed),
                  .avail_in = static_cast<uInt>(compressed.size())};
  if (inflateInit(&stream) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> owner(&stream, inflateEnd);
  std::string text;
  do {
    text.resize(std::min(max_bytes + 1, 4 * (text.size() + compressed.size())));
    stream.next_out = reinterpret_cast<Bytef*>(text.data()) + stream.total_out;
    stream.avail_out = static_cast<uInt>(text.size() - stream.total_out);
  } while (inflate(&stream, Z_NO_FLUSH) == Z_OK && stream.avail_out == 0 &&
           text.size() <= max_bytes);
  text.resize(stream.total_out);
  return text;
}

std::optional<PngChunk> take_png_chunk(std::string_view& rest) {
  const std::size_t length = big_endian(rest.substr(0, 4));
  if (rest.size() < length + framing_bytes) return std::nullopt;
  const std::string_view whole = rest.substr(0, length + framing_bytes);
  rest.remove_prefix(whole.size());
  return PngChunk{whole.substr(4, 4), whole.substr(8, length), whole};
}

std::string encode_png_chunk(std::string_view type, std::string_view data) {
  std::string chunk;
  put_big_endian(chunk, static_cast<std::uint32_t>(data.size()));
  chunk.append(type).append(data);
  put_big_endian(chunk, crc_of(std::string_view(chunk).substr(4)));
  return chunk;
}

std::string deflate_png_data(std::string_view data) {
  uLongf size = compressBound(data.size());
  std::string packed(size, '\0');
  if (compress(reinterpret_cast<Bytef*>(packed.data()), &size, zlib_bytes(data), data.size()) !=
      Z_OK) {
    throw std::bad_alloc();
  }
  packed.resize(size);
  return packed;
}

std::string parse_raw_profile(std::string_view text) {
  for (int line = 0; line < 3; ++line) text.remove_prefix(text.find('\n') + 1);
  std::string digits(text);
  std::erase_if(digits, [](char c) { return !is_ascii_alnum(c); });
  std::string bytes;
  for (std::size_t at = 0; at + 2 <= digits.size(); at += 2) {
    unsigned char byte = 0;
    std::from_chars(&digits[at], &digits[at + 2], byte, 16);
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

}  // namespace shard
