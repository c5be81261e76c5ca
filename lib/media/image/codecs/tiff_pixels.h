// TiffLayout: what a TIFF's samples mean, and their conversion to a Raster.
#pragma once

#include "media/image/codecs/tiff_file.h"

namespace shard::image {

struct TiffLayout {
  explicit TiffLayout(const TiffFile& page);

  [[nodiscard]] bool is_gray() const { return photometric <= PHOTOMETRIC_MINISBLACK; }
  /// The samples of a pixel that are shown: the colours, then alpha.
  [[nodiscard]] unsigned shown() const { return colours + (has_alpha ? 1 : 0); }
  [[nodiscard]] unsigned extra_bands() const { return std::max(samples, shown()) - shown(); }
  /// How many strips or tiles are in memory at once.
  [[nodiscard]] unsigned planes() const { return is_planar ? shown() : 1; }

  unsigned bits;
  unsigned samples;
  bool is_planar;
  std::uint16_t photometric = PHOTOMETRIC_MINISBLACK;
  unsigned colours = 3;
  bool has_alpha = false;
  bool is_premultiplied = false;
};

/// Decodes the first page of a file whose strips are known to be intact, unrotated. Throws
/// IssueCode::unchecked if its samples have no one meaning as colours.
void read_tiff_pixels(std::string_view file, Raster& out);

/// The same for the stored values of a grey, palette or RGB page.
Mask read_tiff_mask(std::string_view file);

}  // namespace shard::image
