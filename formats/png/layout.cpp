// The rules for a PNG's header, palette, transparency and order of chunks.
#include "formats/png/layout.h"

#include <algorithm>
#include <array>

#include "formats/common/bytes.h"
#include "formats/png/chunks.h"

namespace shard::png {
namespace {

constexpr std::uint32_t max_stored_number = 0x7FFFFFFF;
/// libpng objects to a longer chunk, unless it is an IDAT that the image could fill.
constexpr std::uint64_t max_chunk_bytes = 8'000'000;

bool allows_sample_bits(ColourType colour, unsigned bits) {
  if (!std::has_single_bit(bits) || bits > 16) return false;
  if (colour == ColourType::gray) return true;
  if (colour == ColourType::palette) return bits <= 8;
  return bits >= 8 && (colour == ColourType::rgb || colour == ColourType::gray_alpha ||
                       colour == ColourType::rgba);
}

std::optional<Layout> parse_header_chunk(const PngChunk& chunk) {
  if (chunk.type != "IHDR" || chunk.data.size() != 13) return std::nullopt;
  const auto byte = [&](std::size_t at) { return static_cast<std::uint8_t>(chunk.data[at]); };
  Layout layout;
  layout.width = big_endian(chunk.data.substr(0, 4));
  layout.height = big_endian(chunk.data.substr(4, 4));
  layout.sample_bits = byte(8);
  layout.colour = static_cast<ColourType>(byte(9));
  layout.is_interlaced = byte(12) == 1;
  // The limit on the width is lower than the format's, so that no count of bytes overflows.
  const bool has_size =
      layout.width - 1 < max_stored_number / 8 && layout.height - 1 < max_stored_number;
  const bool has_known_methods = byte(10) == 0 && byte(11) == 0 && byte(12) <= 1;
  if (!has_size || !has_known_methods || !allows_sample_bits(layout.colour, layout.sample_bits))
    return std::nullopt;
  return layout;
}

bool allows_palette(const Layout& layout, std::string_view palette) {
  const bool is_gray = layout.colour == ColourType::gray || layout.colour == ColourType::gray_alpha;
  return !is_gray && layout.palette.empty() && layout.transparency.empty() && !palette.empty() &&
         palette.size() % 3 == 0 && palette.size() / 3 <= 1U << std::min(layout.sample_bits, 8U);
}

bool allows_transparency(const Layout& layout, std::string_view data) {
  if (!layout.transparency.empty() || data.empty()) return false;
  if (layout.colour == ColourType::palette) return data.size() <= layout.palette.size() / 3;
  if (layout.channels() % 2 == 0 || data.size() != std::size_t{2} * layout.channels()) return false;
  for (std::size_t at = 0; at < data.size(); at += 2) {
    if (big_endian(data.substr(at, 2)) >> layout.sample_bits != 0) return false;
  }
  return true;
}

bool add_data_chunk(Layout& layout, const PngChunk& chunk) {
  std::string_view& all = layout.data_chunks;
  if (all.empty()) all = chunk.whole.substr(0, 0);
  if (all.data() + all.size() != chunk.whole.data()) return false;
  all = {all.data(), all.size() + chunk.whole.size()};
  const std::uint64_t image_bytes = (layout.row_bytes(layout.width) + 1) * layout.height;
  return chunk.data.size() <=
             std::clamp<std::uint64_t>(image_bytes, max_chunk_bytes, max_stored_number) &&
         (layout.colour != ColourType::palette || !layout.palette.empty());
}

/// Returns whether `chunk` may stand where it does.
bool add_chunk(Layout& layout, const PngChunk& chunk) {
  if (chunk.type == "IDAT") return add_data_chunk(layout, chunk);
  if (chunk.type == "PLTE" && allows_palette(layout, chunk.data)) {
    layout.palette = chunk.data;
    return layout.data_chunks.empty();
  }
  if (chunk.type == "tRNS" && allows_transparency(layout, chunk.data)) {
    layout.transparency = chunk.data;
    return layout.data_chunks.empty();
  }
  const bool is_reserved = chunk.type[2] >= 'a';
  return chunk.has_valid_type() && chunk.is_metadata() && !is_reserved &&
         chunk.data.size() <= max_chunk_bytes;
}

}  // namespace

unsigned Layout::channels() const {
  constexpr std::array<unsigned, 7> by_colour_type{1, 0, 3, 1, 2, 0, 4};
  return by_colour_type[static_cast<std::size_t>(colour)];
}

std::uint64_t Layout::row_bytes(std::uint64_t pixels) const {
  return divide_up(pixels * channels() * sample_bits, 8);
}

std::optional<Layout> parse_layout(std::string_view file) {
  std::string_view rest = file.substr(std::min(png_signature_bytes, file.size()));
  std::optional<Layout> layout = parse_header_chunk(take_png_chunk(rest).value_or(PngChunk()));
  while (layout) {
    const std::optional<PngChunk> chunk = take_png_chunk(rest);
    if (!chunk) break;
    if (chunk->type == "IEND" && chunk->data.empty() && !layout->data_chunks.empty()) return layout;
    if (!add_chunk(*layout, *chunk)) break;
  }
  return std::nullopt;
}

}  // namespace shard::png
