// Reads the orientation tag from EXIF and XMP, and writes it as EXIF.
#include "formats/image/exif.h"

#include <algorithm>

#include "formats/common/bytes.h"

namespace shard {
namespace {

constexpr std::string_view little_endian_header{"II*\0", 4};
constexpr std::string_view big_endian_header{"MM\0*", 4};
constexpr std::uint16_t orientation_tag = 0x0112;
constexpr std::uint16_t short_type = 3;
constexpr std::uint16_t long_type = 4;
constexpr std::size_t entry_bytes = 12;

}  // namespace

std::optional<Orientation> parse_exif(std::string_view block) {
  while (block.starts_with(exif_prefix)) block.remove_prefix(exif_prefix.size());
  const bool little = block.starts_with(little_endian_header);
  if (block.size() < 8 || (!little && !block.starts_with(big_endian_header))) return std::nullopt;
  const auto number = [&](std::size_t at, std::size_t bytes) -> std::size_t {
    std::string digits(block.substr(at, bytes));
    if (little) std::ranges::reverse(digits);
    return big_endian(digits);
  };

  const std::size_t first = number(4, 4) + 2;
  if (first > block.size()) return std::nullopt;
  const std::size_t end = first + (number(first - 2, 2) * entry_bytes);
  if (end > block.size()) return std::nullopt;
  for (std::size_t entry = first; entry < end; entry += entry_bytes) {
    if (number(entry, 2) != orientation_tag) continue;
    const std::size_t value = number(entry + 8, number(entry + 2, 2) == long_type ? 4 : 2);
    if (value >= 1 && value <= 8) return Orientation{static_cast<std::uint32_t>(value)};
  }
  return Orientation{};
}

Orientation parse_xmp(std::string_view packet) {
  for (const std::string_view opening : {"tiff:Orientation=\"", "<tiff:Orientation>"}) {
    const std::size_t at = packet.find(opening);
    if (at == std::string_view::npos) continue;
    const std::uint32_t tag = big_endian(packet.substr(at + opening.size(), 1)) - '0';
    if (tag >= 1 && tag <= 8) return {tag};
  }
  return {};
}

std::string encode_exif(Orientation orientation) {
  std::string block(little_endian_header);
  put<std::uint32_t>(block, 8);  // where the directory is
  put<std::uint16_t>(block, 1);  // its entries
  put(block, orientation_tag);
  put(block, short_type);
  put<std::uint32_t>(block, 1);  // the entry's values
  put(block, orientation.tag);
  put<std::uint32_t>(block, 0);  // no further directory
  return block;
}

}  // namespace shard
