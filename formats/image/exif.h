// Orientation: the one EXIF tag that changes how an image is displayed.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace shard {

/// To make stored pixels upright, mirror them first and then swap the axes.
struct Orientation {
  std::uint32_t tag = 1;  ///< From 1 to 8.

  [[nodiscard]] bool is_upright() const { return tag == 1; }
  [[nodiscard]] bool mirrors_columns() const {
    return tag == 2 || tag == 3 || tag == 7 || tag == 8;
  }
  [[nodiscard]] bool mirrors_rows() const { return tag == 3 || tag == 4 || tag == 6 || tag == 7; }
  [[nodiscard]] bool swaps_axes() const { return tag >= 5; }
};

inline constexpr std::string_view exif_prefix{"Exif\0\0", 6};

/// Whether the block's first directory can be read to its end. The prefix is optional.
bool is_exif_intact(std::string_view block);

/// Nothing if there is no such tag. An invalid value counts as upright, as it does for loaders.
std::optional<Orientation> parse_exif(std::string_view block);

/// Pillow reads the orientation from an XMP packet if EXIF states none.
Orientation parse_xmp(std::string_view packet);

/// A block, without the prefix, that holds only the orientation.
std::string encode_exif(Orientation orientation);

}  // namespace shard
