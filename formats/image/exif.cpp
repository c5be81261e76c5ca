// Reads the orientation tag from EXIF and XMP, and writes it as EXIF.
#include "formats/image/exif.h"

#include <algorithm>

#include "formats/common/bytes.h"
#include "formats/common/text.h"

namespace shard {
namespace {

constexpr std::string_view little_endian_header{"II*\0", 4};
constexpr std::uint16_t orientation_tag = 0x0112;
constexpr std::uint16_t short_type = 3;
constexpr std::uint16_t long_type = 4;
constexpr std::uint16_t rational_type = 5;
constexpr std::uint16_t signed_long_type = 9;
constexpr std::size_t entry_bytes = 12;

/// The first directory of an EXIF block, which may be cut.
class ExifDirectory {
 public:
  explicit ExifDirectory(std::string_view block) : block_(block) {
    while (block_.starts_with(exif_prefix)) block_.remove_prefix(exif_prefix.size());
    little_ = block_.starts_with("II");
    if (block_.size() < 8 || (!little_ && !block_.starts_with("MM"))) return;
    // Pillow takes the 42 that follows in either byte order.
    if (number(2, 2) != 42 && number(2, 2) != 42 << 8) return;
    first_ = number(4, 4) + 2;
    end_ = first_ + (number(first_ - 2, 2) * entry_bytes);
  }

  [[nodiscard]] bool is_intact() const { return end_ > 0 && end_ <= block_.size(); }

  [[nodiscard]] std::optional<std::size_t> value_of(std::uint16_t tag) const {
    for (std::size_t at = first_; at + entry_bytes <= std::min(end_, block_.size());
         at += entry_bytes) {
      if (number(at, 2) != tag) continue;
      const std::size_t type = number(at + 2, 2);
      if (type != rational_type)
        return number(at + 8, type == long_type || type == signed_long_type ? 4 : 2);
      const std::size_t fraction = number(at + 8, 4);
      return number(fraction, 4) / std::max<std::size_t>(number(fraction + 4, 4), 1);
    }
    return std::nullopt;
  }

 private:
  [[nodiscard]] std::size_t number(std::size_t at, std::size_t bytes) const {
    std::string digits(block_.substr(std::min(at, block_.size()), bytes));
    if (little_) std::ranges::reverse(digits);
    return big_endian(digits);
  }

  std::string_view block_;
  bool little_ = false;
  std::size_t first_ = 0;
  std::size_t end_ = 0;
};

Orientation orientation_of(std::size_t value) {
  return value >= 1 && value <= 8 ? Orientation{static_cast<std::uint32_t>(value)} : Orientation();
}

}  // namespace

bool is_exif_intact(std::string_view block) { return ExifDirectory(block).is_intact(); }

std::optional<Orientation> parse_exif(std::string_view block) {
  const std::optional<std::size_t> value = ExifDirectory(block).value_of(orientation_tag);
  return value ? std::optional(orientation_of(*value)) : std::nullopt;
}

Orientation parse_xmp(std::string_view packet) {
  constexpr std::string_view name = "tiff:Orientation";
  for (std::size_t at = 0; (at = packet.find(name)) != std::string_view::npos;) {
    packet.remove_prefix(at + name.size());
    for (const std::string_view opening : {"=\"", ">"}) {
      const std::size_t digit = opening.size();
      if (packet.starts_with(opening) && packet.size() > digit && is_ascii_digit(packet[digit]))
        return orientation_of(static_cast<std::size_t>(packet[digit] - '0'));
    }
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
