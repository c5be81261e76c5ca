// A PNG file as a list of chunks. libpng would stop at the first fault in metadata that it need not
// have read, and cannot rewrite a file without decoding it.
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

  [[nodiscard]] bool crc_holds() const;
  /// What a compressed text or profile chunk holds, up to one byte more than `max_bytes`.
  [[nodiscard]] std::string inflated(std::size_t max_bytes) const;
};

/// Takes the next chunk off `rest`. Gives nothing if a whole one is not there.
std::optional<PngChunk> take_png_chunk(std::string_view& rest);

std::string encode_png_chunk(std::string_view type, std::string_view data);

}  // namespace shard::image
