// Cuts the inflated data into rows and passes, and unfilters those that a region needs.
#include "formats/png/decode.h"

#include <algorithm>

#include "formats/common/bytes.h"
#include "formats/png/inflater.h"
#include "formats/png/rgba_converter.h"
#include "formats/png/row_band.h"

namespace shard::png {
namespace {

/// Keeps a RowBand near 1 MiB.
constexpr std::uint64_t max_decoded_row_bytes = 64 << 10;

/// Every `step`th row or column, from `first` on.
struct Spacing {
  std::size_t first;
  std::size_t step;

  [[nodiscard]] std::size_t count_before(std::size_t end) const {
    return (end + step - 1 - first) / step;
  }
  [[nodiscard]] std::size_t position(std::size_t index) const { return first + (index * step); }
};

struct Pass {
  Spacing columns;
  Spacing rows;
};

std::span<const Pass> passes_of(const Layout& layout) {
  static constexpr Pass whole{{0, 1}, {0, 1}};
  static constexpr auto adam7 = std::to_array<Pass>({{{0, 8}, {0, 8}},
                                                     {{4, 8}, {0, 8}},
                                                     {{0, 4}, {4, 8}},
                                                     {{2, 4}, {0, 4}},
                                                     {{0, 2}, {2, 4}},
                                                     {{1, 2}, {0, 2}},
                                                     {{0, 1}, {1, 2}}});
  return layout.is_interlaced ? std::span<const Pass>(adam7) : std::span(&whole, 1);
}

/// The filtered rows, in the order in which they are stored. Throws FormatError.
class FilteredRows {
 public:
  explicit FilteredRows(const Layout& layout) : inflater_(layout.data_chunks) {}

  /// Takes a row of `bytes`, and copies the first `kept` of them to `out`.
  RowFilter take(std::uint64_t bytes, std::size_t kept = 0, std::uint8_t* out = nullptr) {
    const auto filter = static_cast<RowFilter>(take_piece(1)[0]);
    if (filter > RowFilter::paeth) throw FormatError("a row has an unknown filter");
    for (std::uint64_t at = 0; at < bytes;) {
      const auto piece = take_piece(bytes - at);
      if (at < kept)
        std::memcpy(out + at, piece.data(), std::min<std::size_t>(piece.size(), kept - at));
      at += piece.size();
    }
    return filter;
  }

  bool has_ended() { return rest_.empty() && inflater_.next().empty(); }

 private:
  std::span<const std::uint8_t> take_piece(std::uint64_t most) {
    if (rest_.empty()) rest_ = inflater_.next();
    if (rest_.empty()) throw FormatError("there are too few rows");
    const auto piece = rest_.first(std::min<std::uint64_t>(most, rest_.size()));
    rest_ = rest_.subspan(piece.size());
    return piece;
  }

  Inflater inflater_;
  std::span<const std::uint8_t> rest_;
};

/// Writes the pixels of one pass that lie in a region.
class PassDecoder {
 public:
  PassDecoder(const Layout& layout, Pass pass, Region region, const RowTarget& target)
      : layout_(layout),
        pass_(pass),
        region_(region),
        target_(target),
        first_column_(pass.columns.count_before(region.left)),
        columns_(pass.columns.count_before(region.left + region.width) - first_column_),
        converter_(layout) {}

  /// Returns how many rows it took: none below the region.
  std::size_t decode(FilteredRows& rows, std::uint64_t row_bytes) {
    if (columns_ == 0) return 0;
    const std::size_t kept_bytes = layout_.row_bytes(first_column_ + columns_);
    const std::size_t end = pass_.rows.count_before(region_.top + region_.height);
    RowBand band(kept_bytes, layout_.row_bytes(1));
    for (std::size_t top = 0; top < end; top += RowBand::max_rows) {
      const std::size_t count = std::min(RowBand::max_rows, end - top);
      for (std::size_t i = 0; i < count; ++i)
        band.filters[i] = rows.take(row_bytes, kept_bytes, band.row(i));
      band.unfilter(count);
      for (std::size_t i = 0; i < count; ++i) {
        const std::size_t y = pass_.rows.position(top + i);
        if (y >= region_.top) write_row(band.row(i), y - region_.top);
      }
    }
    return end;
  }

 private:
  void write_row(const std::uint8_t* stored, std::size_t y) {
    std::uint8_t* const out = target_.row(y);
    if (pass_.columns.step == 1) {
      converter_.convert(stored, first_column_, columns_, out);
      if (target_.finish && !layout_.is_interlaced) target_.finish(y);
      return;
    }
    pixels_.resize(4 * columns_);
    converter_.convert(stored, first_column_, columns_, pixels_.data());
    const std::size_t first = pass_.columns.position(first_column_) - region_.left;
    const std::size_t step = pass_.columns.step;
    for (std::size_t i = 0; i < columns_; ++i)
      std::memcpy(out + (4 * (first + (i * step))), &pixels_[4 * i], 4);
  }

  const Layout& layout_;
  Pass pass_;
  Region region_;
  const RowTarget& target_;
  std::size_t first_column_;  ///< Of the pass, as `columns_` is.
  std::size_t columns_;
  RgbaConverter converter_;
  std::vector<std::uint8_t> pixels_;
};

}  // namespace

bool validate(const Layout& layout) { return decode(layout, {}, {}); }

bool decode(const Layout& layout, Region region, const RowTarget& target) try {
  if (layout.row_bytes(region.left + region.width) > max_decoded_row_bytes) return false;
  FilteredRows rows(layout);
  for (const Pass& pass : passes_of(layout)) {
    const std::uint64_t row_bytes = layout.row_bytes(pass.columns.count_before(layout.width));
    if (row_bytes == 0) continue;
    std::size_t y =
        region.width > 0 ? PassDecoder(layout, pass, region, target).decode(rows, row_bytes) : 0;
    for (const std::size_t end = pass.rows.count_before(layout.height); y < end; ++y)
      rows.take(row_bytes);
  }
  return rows.has_ended();
} catch (const FormatError&) {
  return false;
}

bool read_stored_rows(const Layout& layout,
                      const std::function<void(const std::uint8_t*, std::size_t y)>& take) try {
  const std::uint64_t row_bytes = layout.row_bytes(layout.width);
  if (layout.is_interlaced || row_bytes > max_decoded_row_bytes) return false;
  FilteredRows rows(layout);
  RowBand band(row_bytes, layout.row_bytes(1));
  for (std::size_t top = 0; top < layout.height; top += RowBand::max_rows) {
    const std::size_t count = std::min(RowBand::max_rows, layout.height - top);
    for (std::size_t i = 0; i < count; ++i)
      band.filters[i] = rows.take(row_bytes, row_bytes, band.row(i));
    band.unfilter(count);
    for (std::size_t i = 0; i < count; ++i) take(band.row(i), top + i);
  }
  return rows.has_ended();
} catch (const FormatError&) {
  return false;
}

}  // namespace shard::png
