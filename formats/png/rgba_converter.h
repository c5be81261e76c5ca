// RgbaConverter: turns the unfiltered rows of any PNG into 8-bit RGBA, with the same values as
// libpng.
#pragma once

#include <array>

#include "formats/png/layout.h"

namespace shard::png {

class RgbaConverter {
 public:
  explicit RgbaConverter(const Layout& layout);

  /// Writes `count` pixels of a RowBand's `row`, from the column `first` on.
  void convert(const std::uint8_t* row, std::size_t first, std::size_t count,
               std::uint8_t* out) const;

 private:
  void fill_colours();

  Layout layout_;
  bool is_indexed_;                         ///< Whether a pixel is one sample of up to eight bits.
  std::array<std::uint32_t, 256> colours_;  ///< For each value of that sample.
};

}  // namespace shard::png
