// PngChunk: reads and writes the chunks of a PNG file.
// libpng stops at faults in metadata that it does not need, and cannot rewrite without decoding.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace shard::image {

inline constexpr std::size_t png_signature_bytes = 8;

struct PngChunk {
  std::string_view type;
  std::string_view data;
  std::string_view whole;  ///< With its length and CRC.

  [[nodiscard]] bool has_valid_crc() const;
  /// The content of a compressed text or profile chunk, up to one byte more than `max_bytes`.
  [[nodiscard]] std::string inflated(std::size_t max_bytes) const;
};

/// Takes the next chunk off `rest`. Returns nothing if a whole one is not there.
std::optional<PngChunk> take_png_chunk(std::string_view& rest);

std::string encode_png_chunk(std::string_view type, std::string_view data);

}  // namespace shard::image
