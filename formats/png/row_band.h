// RowBand: undoes PNG's row filters, 16 rows at a time.
//
// A filtered byte depends on its left and upper neighbours, so a single row cannot be vectorised.
// In a band, each row runs one pixel behind the row above it, and has one lane of a vector.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace shard::png {

enum class RowFilter : std::uint8_t { none, sub, up, average, paeth };

/// Takes the rows of one image, or of one pass of an interlaced image, from the top.
class RowBand {
 public:
  static constexpr std::size_t max_rows = 16;

  /// `pixel_bytes` is 1, 2, 3, 4, 6 or 8. It is 1 for pixels that are smaller than a byte.
  RowBand(std::size_t row_bytes, std::size_t pixel_bytes);

  /// At least 32 bytes after the row's end may be read.
  [[nodiscard]] std::uint8_t* row(std::size_t y) { return &bytes_[((y + 1) * stride_) + padding_]; }

  /// Unfilters the first `count` rows in place. Only the last band may have fewer than `max_rows`.
  void unfilter(std::size_t count);

  std::array<RowFilter, max_rows> filters{};

 private:
  std::size_t row_bytes_;
  std::size_t pixel_bytes_;
  std::size_t padding_;  ///< Zeros to the left of each row.
  std::size_t stride_;
  std::vector<std::uint8_t> bytes_;  ///< Starts with the last row of the band before.
};

}  // namespace shard::png
