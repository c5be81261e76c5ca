// Unfilters a band along its diagonals: transposes a skewed tile, predicts, and transposes back.
#include "formats/png/row_band.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>

#include "formats/common/bytes.h"
#include "formats/common/cpu_dispatch.h"
#include "formats/common/transpose.h"

namespace shard::png {
namespace {

constexpr std::size_t lanes = RowBand::max_rows;
using Lanes = std::uint8_t __attribute__((vector_size(lanes)));

SHARD_KERNEL Lanes load_lanes(const void* at) {
  Lanes value;
  std::memcpy(&value, at, sizeof value);
  return value;
}

SHARD_KERNEL Lanes lesser(Lanes a, Lanes b) { return a < b ? a : b; }
SHARD_KERNEL Lanes greater(Lanes a, Lanes b) { return a < b ? b : a; }

/// Paeth's predictor in eight bits. It is the corner if that lies within the middle third between
/// the other two, and otherwise the one that is further from the corner.
SHARD_KERNEL Lanes paeth(Lanes left, Lanes above, Lanes corner) {
  const Lanes low = lesser(left, above);
  const Lanes high = greater(left, above);
  const Lanes to_low = greater(corner, low) - low;
  const Lanes to_high = high - lesser(corner, high);
  const Lanes near = lesser(to_low, to_high);
  const Lanes further = near == to_low ? high : low;
  return lesser(near, greater(to_low, to_high) - near) == near ? further : corner;
}

/// Paeth's predictor gives the other filters' too, if the neighbours that they ignore are zero.
struct FilterMasks {
  SHARD_KERNEL explicit FilterMasks(Lanes filters)
      : corner(is(filters, RowFilter::paeth)),
        left(corner | is(filters, RowFilter::sub)),
        above(corner | is(filters, RowFilter::up)),
        average(is(filters, RowFilter::average)) {}

  SHARD_KERNEL static Lanes is(Lanes filters, RowFilter filter) {
    return std::bit_cast<Lanes>(filters == static_cast<std::uint8_t>(filter));
  }

  Lanes corner;
  Lanes left;
  Lanes above;
  Lanes average;
};

/// `top` is the band's first row.
template <std::size_t pixel_bytes>
SHARD_KERNEL void unfilter_diagonals(std::uint8_t* top, std::size_t stride, std::size_t bytes,
                                     const RowFilter* filters) {
  const FilterMasks masks(load_lanes(filters));
  const std::size_t skewed_stride = stride - pixel_bytes;
  Lanes left[pixel_bytes] = {};
  Lanes corner[pixel_bytes] = {};
  Lanes columns[lanes * pixel_bytes];
  auto* const tile = reinterpret_cast<std::uint8_t*>(columns);
  for (std::size_t x = 0; x < bytes; x += lanes * pixel_bytes) {
    for (std::size_t i = 0; i < lanes * pixel_bytes; i += lanes)
      transpose_tile(top + x + i, skewed_stride, tile + (i * lanes), lanes);
    const std::uint8_t* const row_above = top - stride + x;
    for (std::size_t at = 0; at < lanes * pixel_bytes; at += pixel_bytes) {
#pragma GCC unroll 8
      for (std::size_t i = 0; i < pixel_bytes; ++i) {
        // What the row above has just finished is this row's upper neighbour.
        const Lanes above = __builtin_shufflevector(Lanes{}, left[i], 15, 16, 17, 18, 19, 20, 21,
                                                    22, 23, 24, 25, 26, 27, 28, 29, 30) |
                            (load_lanes(row_above + at + i) & Lanes{255});
        const Lanes mean = (left[i] & above) + ((left[i] ^ above) >> 1);
        left[i] = (columns[at + i] + (mean & masks.average)) +
                  paeth(left[i] & masks.left, above & masks.above, corner[i] & masks.corner);
        corner[i] = above;
        columns[at + i] = left[i];
      }
    }
    for (std::size_t i = 0; i < lanes * pixel_bytes; i += lanes)
      transpose_tile(tile + (i * lanes), lanes, top + x + i, skewed_stride);
  }
}

SHARD_KERNEL void add_row_above(std::uint8_t* __restrict row, const std::uint8_t* __restrict above,
                                std::size_t bytes) {
  for (std::size_t x = 0; x < bytes; ++x) row[x] = static_cast<std::uint8_t>(row[x] + above[x]);
}

auto diagonal_kernel(std::size_t pixel_bytes) {
  switch (pixel_bytes) {
    case 1:
      return dispatch<unfilter_diagonals<1>>;
    case 2:
      return dispatch<unfilter_diagonals<2>>;
    case 3:
      return dispatch<unfilter_diagonals<3>>;
    case 4:
      return dispatch<unfilter_diagonals<4>>;
    case 6:
      return dispatch<unfilter_diagonals<6>>;
    default:
      return dispatch<unfilter_diagonals<8>>;
  }
}

}  // namespace

// A row is padded on the right for the skew, for the last tile, and for one more vector.
RowBand::RowBand(std::size_t row_bytes, std::size_t pixel_bytes)
    : row_bytes_(row_bytes),
      pixel_bytes_(pixel_bytes),
      padding_(lanes * pixel_bytes),
      stride_(round_up(row_bytes + (3 * padding_) + lanes, 64)),
      bytes_((max_rows + 1) * stride_) {}

void RowBand::unfilter(std::size_t count) {
  const auto looks_left = [](RowFilter filter) {
    return filter != RowFilter::none && filter != RowFilter::up;
  };
  if (std::ranges::any_of(std::span(filters).first(count), looks_left)) {
    diagonal_kernel(pixel_bytes_)(row(0), stride_, row_bytes_ + ((count - 1) * pixel_bytes_),
                                  filters.data());
  } else {
    for (std::size_t y = 0; y < count; ++y) {
      if (filters[y] == RowFilter::up)
        dispatch<add_row_above>(row(y), row(y) - stride_, row_bytes_);
    }
  }
  std::memcpy(row(0) - stride_, row(count - 1), row_bytes_);
}

}  // namespace shard::png
