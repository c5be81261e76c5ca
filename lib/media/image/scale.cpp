// The separable scaler. It filters only rows, which vectorises without gathers.
// Columns are filtered as the rows of the transposed plane, which makes mirroring and rotating
// free.
// Hand-written because, on three 500x375 planes, it took as long as libyuv's box filter and a fifth
// as long as zimg's bicubic (whose graph must be built for each size). Measured against Lanczos, it
// came within 0.2 dB of zimg, and 6 dB above libyuv.
#include "media/image/scale.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "formats/common/cpu_dispatch.h"

namespace shard::image {
namespace {

constexpr int unit_weight = 1 << 14;
/// Each tap rounds on its own in 16 bits, so a greater reduction is made in stages.
constexpr double max_reduction = 12;

/// Catmull-Rom, as in Pillow's BICUBIC.
struct Cubic {
  static constexpr double reach = 2;
  static double at(double x) {
    if (x < 1) return (((1.5 * x) - 2.5) * x * x) + 1;
    return x < 2 ? (((((-0.5 * x) + 2.5) * x) - 4) * x) + 2 : 0;
  }
};

struct Linear {
  static constexpr double reach = 1;
  static double at(double x) { return std::max(1 - x, 0.0); }
};

/// For values that are not negative. std::lround is a library call, and this runs for every tap.
std::size_t nearest(double value) { return (static_cast<std::size_t>(2 * value) + 1) / 2; }

/// The weights of the input rows for one output row. They add up to exactly `unit_weight`.
class Taps {
 public:
  template <class Filter>
  void compute(double centre, double spread, std::size_t rows) {
    centre = std::clamp(centre, 0.5, static_cast<double>(rows) - 0.5);
    first = nearest(std::max(centre - (Filter::reach * spread), 0.0));
    count_ = std::min(nearest(centre + (Filter::reach * spread)), rows) - first;
    const double step = 1 / spread;
    double total = 0;
    for (std::size_t i = 0; i < count_; ++i) {
      total += Filter::at(std::abs((static_cast<double>(first + i) + 0.5 - centre) * step));
      sums_[i] = total;
    }
    const double to_units = unit_weight / total;
    int given = 0;
    for (std::size_t i = 0; i < count_; ++i) {
      // Offset, because the first lobe makes the sum negative.
      const int due = static_cast<int>(nearest((sums_[i] * to_units) + unit_weight)) - unit_weight;
      weights_[i] = static_cast<std::int16_t>(due - given);
      given = due;
    }
  }

  [[nodiscard]] std::span<const std::int16_t> weights() const { return {weights_.data(), count_}; }

  std::size_t first = 0;

 private:
  static constexpr std::size_t max_taps = 64;
  static_assert((4 * max_reduction) + 2 < max_taps);

  std::size_t count_ = 0;
  std::array<double, max_taps> sums_{};
  std::array<std::int16_t, max_taps> weights_{};
};

SHARD_KERNEL void blend_rows(const std::uint8_t* __restrict in, std::size_t stride,
                             std::span<const std::int16_t> weights, std::uint8_t* __restrict out) {
  constexpr std::size_t lanes = Plane::alignment;
  // Sums are in 64ths of a level from mid-grey. Each product loses half a unit on average, added
  // here.
  const auto start = static_cast<std::int16_t>((128 << 6) + 32 + (weights.size() / 2));
  for (std::size_t x = 0; x < stride; x += lanes) {
    std::array<std::int16_t, lanes> sums;
    sums.fill(start);
    const std::uint8_t* row = in + x;
    for (const std::int16_t weight : weights) {
      for (std::size_t i = 0; i < lanes; ++i) {
        // Compilers make one instruction of the top half of a 16-bit product.
        const auto sample = static_cast<std::int16_t>((row[i] ^ 0x80) << 8);
        sums[i] =
            static_cast<std::int16_t>(sums[i] + static_cast<std::int16_t>((sample * weight) >> 16));
      }
      row += stride;
    }
    for (std::size_t i = 0; i < lanes; ++i) {
      const auto level = static_cast<std::int16_t>(sums[i] >> 6);
      out[x + i] = static_cast<std::uint8_t>(std::clamp<std::int16_t>(level, 0, 255));
    }
  }
}

/// Resamples the `extent` rows that start at `begin`.
template <class Filter>
Plane resample_rows(const Plane& in, double begin, double extent, double exact_height,
                    bool mirrored) {
  const double reduction = extent / exact_height;
  if (reduction > max_reduction) {
    const double midway = extent / (max_reduction / 2);
    return resample_rows<Filter>(resample_rows<Filter>(in, begin, extent, midway, mirrored), 0,
                                 midway, exact_height, false);
  }
  Plane out(in.exact_width(), exact_height);
  Taps taps;
  for (std::size_t y = 0; y < out.height(); ++y) {
    const double centre = (static_cast<double>(y) + 0.5) * reduction;
    taps.compute<Filter>(begin + (mirrored ? extent - centre : centre), std::max(reduction, 1.0),
                         in.height());
    dispatch<blend_rows>(in.row(taps.first), in.stride(), taps.weights(), out.row(y));
  }
  return out;
}

Plane resample_rows(const Plane& in, double exact_height, bool mirrored) {
  return resample_rows<Cubic>(in, 0, in.exact_height(), exact_height, mirrored);
}

using Row16 = std::uint8_t __attribute__((vector_size(16)));

/// Interleaving the upper half of the rows with the lower half, four times over, transposes them.
SHARD_KERNEL void transpose_tile(const std::uint8_t* in, std::size_t in_stride, std::uint8_t* out,
                                 std::size_t out_stride) {
  Row16 rows[16];
  for (std::size_t i = 0; i < 16; ++i) std::memcpy(&rows[i], in + (i * in_stride), 16);
#pragma GCC unroll 4
  for (int round = 0; round < 4; ++round) {
    Row16 mixed[16];
    for (std::size_t i = 0; i < 8; ++i) {
      mixed[2 * i] = __builtin_shufflevector(rows[i], rows[i + 8], 0, 16, 1, 17, 2, 18, 3, 19, 4,
                                             20, 5, 21, 6, 22, 7, 23);
      mixed[(2 * i) + 1] = __builtin_shufflevector(rows[i], rows[i + 8], 8, 24, 9, 25, 10, 26, 11,
                                                   27, 12, 28, 13, 29, 14, 30, 15, 31);
    }
    for (std::size_t i = 0; i < 16; ++i) rows[i] = mixed[i];
  }
  for (std::size_t i = 0; i < 16; ++i) std::memcpy(out + (i * out_stride), &rows[i], 16);
}

Plane transpose(const Plane& in) {
  Plane out(in.exact_height(), in.exact_width());
  for (std::size_t y = 0; y < in.height(); y += 16) {
    for (std::size_t x = 0; x < in.width(); x += 16) {
      dispatch<transpose_tile>(in.row(y) + x, in.stride(), out.row(x) + y, out.stride());
    }
  }
  return out;
}

using Pixels4 = std::uint32_t __attribute__((vector_size(16)));

/// Four pixels of each of four rows, as four columns.
SHARD_KERNEL std::array<Pixels4, 4> columns_at(const std::uint8_t* in, std::size_t stride) {
  Pixels4 rows[4];
  for (std::size_t i = 0; i < 4; ++i) std::memcpy(&rows[i], in + (i * stride), sizeof rows[i]);
  const Pixels4 a = __builtin_shufflevector(rows[0], rows[1], 0, 4, 1, 5);
  const Pixels4 b = __builtin_shufflevector(rows[2], rows[3], 0, 4, 1, 5);
  const Pixels4 c = __builtin_shufflevector(rows[0], rows[1], 2, 6, 3, 7);
  const Pixels4 d = __builtin_shufflevector(rows[2], rows[3], 2, 6, 3, 7);
  return {__builtin_shufflevector(a, b, 0, 1, 4, 5), __builtin_shufflevector(a, b, 2, 3, 6, 7),
          __builtin_shufflevector(c, d, 0, 1, 4, 5), __builtin_shufflevector(c, d, 2, 3, 6, 7)};
}

SHARD_KERNEL void transpose_pixels(const Plane& in, std::size_t first_column, const Plane& out) {
  const std::size_t rows = in.height();
  const std::size_t columns = out.height();
  for (std::size_t x = 0; x < columns; x += 4) {
    for (std::size_t y = 0; y < rows; y += 4) {
      const auto tile = columns_at(in.row(y) + (4 * (first_column + x)), in.stride());
      for (std::size_t i = 0; i < 4; ++i) std::memcpy(out.row(x + i) + (4 * y), &tile[i], 16);
    }
  }
}

SHARD_KERNEL void transpose_to_rgb(const Plane& in, Size size, std::byte* out) {
  for (std::size_t y = 0; y < size.height; y += 4) {
    for (std::size_t x = 0; x < size.width; x += 4) {
      const auto tile = columns_at(in.row(x) + (4 * y), in.stride());
      for (std::size_t i = 0; i < 4 && y + i < size.height; ++i) {
        const auto all = std::bit_cast<Row16>(tile[i]);
        const Row16 rgb =
            __builtin_shufflevector(all, all, 0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, 0, 0, 0, 0);
        std::byte* position = out + (3 * (((y + i) * size.width) + x));
        // The next tile overwrites the excess.
        x + 6 <= size.width
            ? std::memcpy(position, &rgb, 16)
            : std::memcpy(position, &rgb, 3 * std::min<std::size_t>(size.width - x, 4));
      }
    }
  }
}

}  // namespace

void scale_to_rgb(const DecodedCrop& decoded, Size size, bool mirrored, std::span<std::byte> rgb) {
  const Box& box = decoded.box;
  const Plane low = resample_rows<Linear>(decoded.pixels, box.top, box.height, size.height, false);
  const auto [left, columns] =
      covered_pixels(box.left, box.width,
                     static_cast<std::uint32_t>((low.width() / 4) - DecodedCrop::spare_columns));
  const Plane swapped(4.0 * size.height, columns);
  dispatch<transpose_pixels>(low, left, swapped);
  dispatch<transpose_to_rgb>(
      resample_rows<Linear>(swapped, box.left - left, box.width, size.width, mirrored), size,
      rgb.data());
}

Plane scale(const Plane& plane, Orientation orientation, double exact_width, double exact_height) {
  if (orientation.swaps_axes()) std::swap(exact_width, exact_height);
  Plane swapped =
      resample_rows(transpose(resample_rows(plane, exact_height, orientation.mirrors_rows())),
                    exact_width, orientation.mirrors_columns());
  if (orientation.swaps_axes()) return swapped;
  return transpose(swapped);
}

}  // namespace shard::image
