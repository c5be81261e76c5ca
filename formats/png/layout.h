// Layout: what the chunks of a PNG file say about its pixels, and where their compressed data is.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace shard::png {

enum class ColourType : std::uint8_t { gray = 0, rgb = 2, palette = 3, gray_alpha = 4, rgba = 6 };

/// Its views point into the file.
struct Layout {
  std::uint32_t width = 0;
  std::uint32_t height = 0;
  unsigned sample_bits = 0;
  ColourType colour = ColourType::gray;
  bool is_interlaced = false;
  std::string_view palette;       ///< The data of PLTE.
  std::string_view transparency;  ///< The data of tRNS.
  std::string_view data_chunks;   ///< All IDAT chunks, whole.

  [[nodiscard]] unsigned channels() const;
  /// Without the filter byte.
  [[nodiscard]] std::uint64_t row_bytes(std::uint64_t pixels) const;
};

/// Returns nothing if libpng might give an error or a warning for the chunks, and for an animation.
/// It does not check the signature, the CRCs or the contents of metadata.
std::optional<Layout> parse_layout(std::string_view file);

}  // namespace shard::png
