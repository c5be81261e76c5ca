// PngChunk: reads and writes the chunks of a PNG file.
// libpng stops at faults in metadata that it does not need, and cannot rewrite without decoding.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace shard {

inline constexpr std::size_t png_signature_bytes = 8;

struct PngChunk {
  std::string_view type;
  std::string_view data;
  std::string_view whole;  ///< With its length and CRC.

  [[nodiscard]] bool has_valid_crc() const;
  /// Whether its type is four letters. Otherwise it is junk.
  [[nodiscard]] bool has_valid_type() const;
  /// Whether the pixels are the same without it.
  [[nodiscard]] bool is_metadata() const;
  /// Empty unless it is a text chunk.
  [[nodiscard]] std::string_view keyword() const;
  /// The text of a text chunk, inflated as inflated() does.
  [[nodiscard]] std::string text(std::size_t max_bytes) const;
  /// The content of a compressed text or profile chunk, up to one byte more than `max_bytes`.
  [[nodiscard]] std::string inflated(std::size_t max_bytes) const;
};

/// Takes the next chunk off `rest`. Returns nothing if a whole one is not there.
std::optional<PngChunk> take_png_chunk(std::string_view& rest);

std::string encode_png_chunk(std::string_view type, std::string_view data);

/// As the data of IDAT and iCCP is.
std::string deflate_png_data(std::string_view data);

/// The bytes of a "raw profile", as ImageMagick writes them: three lines, and then hex digits.
std::string parse_raw_profile(std::string_view text);

}  // namespace shard
