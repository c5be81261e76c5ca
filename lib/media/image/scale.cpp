// The separable scaler. It filters only rows, which vectorises without gathers.
// Columns are filtered as the rows of the transposed plane, which makes mirroring and rotating
// free.
// Hand-written because, on three 500x375 planes, it took as long as libyuv's box filter and a fifth
// as long as zimg's bicubic (whose graph must be built for each size). Measured against Lanczos, it
// came within 0.2 dB of zimg, and 6 dB above libyuv. Scaling a crop of 283 to 400 pixels to 224 and
// converting it to RGB was 1.7 to 2.1 times as fast as with libyuv's box filter.
#include "media/image/scale.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>

#include "formats/common/cpu_dispatch.h"
#include "formats/common/transpose.h"

namespace shard::image {
namespace {

constexpr int unit_weight = 1 << 14;
/// Each tap rounds on its own in 16 bits, so a greater reduction is made in stages.
constexpr double max_reduction = 12;
constexpr std::size_t max_taps = 64;
static_assert((4 * max_reduction) + 2 < max_taps);

/// Catmull-Rom, as in Pillow's BICUBIC.
struct Cubic {
  static constexpr double reach = 2;
  static double at(double x) {
    if (x < 1) return (((1.5 * x) - 2.5) * x * x) + 1;
    return x < 2 ? (((((-0.5 * x) + 2.5) * x) - 4) * x) + 2 : 0;
  }
};

/// For values that are not negative. std::lround is a library call, and this runs for every tap.
std::size_t nearest(double value) { return (static_cast<std::size_t>(2 * value) + 1) / 2; }

/// The weights of the input rows for one output row. They add up to exactly `unit_weight`.
class Taps {
 public:
  void compute(double centre, double spread, std::size_t rows) {
    centre = std::clamp(centre, 0.5, static_cast<double>(rows) - 0.5);
    first = nearest(std::max(centre - (Cubic::reach * spread), 0.0));
    count_ = std::min(nearest(centre + (Cubic::reach * spread)), rows) - first;
    const double step = 1 / spread;
    std::array<double, max_taps> sums;
    double total = 0;
    for (std::size_t i = 0; i < count_; ++i) {
      total += Cubic::at(std::abs((static_cast<double>(first + i) + 0.5 - centre) * step));
      sums[i] = total;
    }
    const double to_units = unit_weight / total;
    int given = 0;
    for (std::size_t i = 0; i < count_; ++i) {
      // Offset, because the first lobe makes the sum negative.
      const int due = static_cast<int>(nearest((sums[i] * to_units) + unit_weight)) - unit_weight;
      weights_[i] = static_cast<std::int16_t>(due - given);
      given = due;
    }
  }

  [[nodiscard]] std::span<const std::int16_t> weights() const { return {weights_.data(), count_}; }

  std::size_t first = 0;

 private:
  std::size_t count_ = 0;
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

Plane resample_rows(const Plane& in, double exact_height, bool mirrored) {
  const double extent = in.exact_height();
  const double reduction = extent / exact_height;
  if (reduction > max_reduction)
    return resample_rows(resample_rows(in, extent / (max_reduction / 2), mirrored), exact_height,
                         false);
  Plane out(in.exact_width(), exact_height);
  Taps taps;
  for (std::size_t y = 0; y < out.height(); ++y) {
    const double centre = (static_cast<double>(y) + 0.5) * reduction;
    taps.compute(mirrored ? extent - centre : centre, std::max(reduction, 1.0), in.height());
    dispatch<blend_rows>(in.row(taps.first), in.stride(), taps.weights(), out.row(y));
  }
  return out;
}

SHARD_KERNEL void transpose_tiles(const Plane& in, const Plane& out) {
  const std::size_t rows = in.height();
  const std::size_t columns = in.width();
  for (std::size_t y = 0; y < rows; y += 16) {
    for (std::size_t x = 0; x < columns; x += 16)
      transpose_tile(in.row(y) + x, in.stride(), out.row(x) + y, out.stride());
  }
}

Plane transpose(const Plane& in) {
  Plane out(in.exact_height(), in.exact_width());
  dispatch<transpose_tiles>(in, out);
  return out;
}

/// The rows to resample, and the whole rows around them that the filter may read.
struct RowRange {
  double begin = 0;
  double extent = 0;
  std::pair<std::uint32_t, std::uint32_t> readable;  ///< The first, and their number.

  bool operator==(const RowRange&) const = default;
};

/// The bilinear weights for every output row of one pass, in 256ths. They are never negative, so a
/// sum fits in 16 bits and needs no clamping.
struct LinearTaps {
  LinearTaps(const RowRange& range, std::size_t outputs, bool mirrored) {
    const auto& [begin, extent, readable] = range;
    const auto [lowest, rows] = readable;
    const double reduction = extent / static_cast<double>(outputs);
    const double spread = std::max(reduction, 1.0);
    count = std::min<std::size_t>(static_cast<std::size_t>(std::ceil(2 * spread)), rows);
    firsts.resize(outputs);
    weights.resize(outputs * count);
    std::array<float, max_taps> sums;
    for (std::size_t y = 0; y < outputs; ++y) {
      const double offset = (static_cast<double>(y) + 0.5) * reduction;
      const double centre =
          std::clamp(begin - lowest + (mirrored ? extent - offset : offset), 0.5, rows - 0.5);
      const std::size_t first = std::min(nearest(std::max(centre - spread, 0.0)), rows - count);
      auto distance = static_cast<float>(static_cast<double>(first) + 0.5 - centre);
      float total = 0;
      for (std::size_t i = 0; i < count; ++i, ++distance)
        sums[i] = total += std::max(static_cast<float>(spread) - std::abs(distance), 0.0F);
      const float to_units = 256 / total;
      int given = 0;
      for (std::size_t i = 0; i < count; ++i) {
        const auto due = static_cast<int>((sums[i] * to_units * 2) + 1) / 2;
        weights[(y * count) + i] = static_cast<std::uint16_t>(due - given);
        given = due;
      }
      firsts[y] = static_cast<std::uint32_t>(lowest + first);
    }
  }

  std::size_t count;  ///< For each output row.
  std::vector<std::uint32_t> firsts;
  std::vector<std::uint16_t> weights;
};

/// Treats two samples as one 16-bit number, so that no byte has to move.
SHARD_KERNEL void blend_linear(const Plane& in, const LinearTaps& taps, const Plane& out) {
  constexpr std::size_t lanes = Plane::alignment / 2;
  const std::size_t stride = in.stride();
  const std::size_t width = in.width();
  const std::size_t count = taps.count;
  const std::uint8_t* const source = in.row(0);
  const std::uint16_t* weights = taps.weights.data();
  std::uint8_t* target = out.row(0);
  for (const std::size_t first : taps.firsts) {
    for (std::size_t x = 0; x < width; x += 2 * lanes) {
      std::array<std::uint16_t, lanes> low;
      std::array<std::uint16_t, lanes> high;
      low.fill(128);
      high.fill(128);
      const std::uint8_t* row = source + (first * stride) + x;
      for (std::size_t tap = 0; tap < count; ++tap, row += stride) {
        const std::uint16_t weight = weights[tap];
        for (std::size_t i = 0; i < lanes; ++i) {
          const auto pair = load<std::uint16_t>(row + (2 * i));
          low[i] = static_cast<std::uint16_t>(low[i] + ((pair & 0xFF) * weight));
          high[i] = static_cast<std::uint16_t>(high[i] + ((pair >> 8) * weight));
        }
      }
      for (std::size_t i = 0; i < lanes; ++i) {
        const auto pair = static_cast<std::uint16_t>((low[i] >> 8) | (high[i] & 0xFF00));
        std::memcpy(target + x + (2 * i), &pair, sizeof pair);
      }
    }
    weights += count;
    target += stride;
  }
}

void blend(const Plane& in, const LinearTaps& taps, const Plane& out) {
  dispatch<blend_linear>(in, taps, out);
}

/// The bicubic weights for every output row of one pass.
struct CubicTaps {
  CubicTaps(const RowRange& range, std::size_t outputs, bool mirrored) : rows(outputs) {
    const auto [lowest, count] = range.readable;
    const double reduction = range.extent / static_cast<double>(outputs);
    for (std::size_t y = 0; y < outputs; ++y) {
      Taps& taps = rows[mirrored ? outputs - 1 - y : y];
      taps.compute(range.begin - lowest + ((static_cast<double>(y) + 0.5) * reduction),
                   std::max(reduction, 1.0), count);
      taps.first += lowest;
    }
  }

  std::vector<Taps> rows;
};

void blend(const Plane& in, const CubicTaps& taps, const Plane& out) {
  for (std::size_t y = 0; const Taps& row : taps.rows)
    dispatch<blend_rows>(in.row(row.first), in.stride(), row.weights(), out.row(y++));
}

/// Resamples the rows of planes. Planes with the same range of rows share their taps.
template <class PassTaps>
class RowPass {
 public:
  RowPass(std::size_t outputs, bool mirrored) : outputs_(outputs), mirrored_(mirrored) {}

  Plane apply(const Plane& in, const RowRange& range) {
    if (range.extent > max_reduction * static_cast<double>(outputs_)) {
      const auto midway = static_cast<std::uint32_t>(std::ceil(range.extent / (max_reduction / 2)));
      return apply(RowPass(midway, false).apply(in, range),
                   {0, static_cast<double>(midway), {0, midway}});
    }
    if (!taps_ || range != range_) taps_.emplace(range, outputs_, mirrored_);
    range_ = range;
    Plane out(in.exact_width(), static_cast<double>(outputs_));
    blend(in, *taps_, out);
    return out;
  }

 private:
  std::size_t outputs_;
  bool mirrored_;
  RowRange range_;
  std::optional<PassTaps> taps_;
};

template <class PassTaps>
Planes scale_planes(const DecodedCrop& crop, Size size, bool mirrored) {
  const auto part_of = [](double begin, double extent, std::size_t limit, double from,
                          double share) {
    return RowRange{begin + (from * extent), share * extent,
                    covered_pixels(begin, extent, static_cast<std::uint32_t>(limit))};
  };
  RowPass<PassTaps> rows(size.height, false);
  RowPass<PassTaps> columns(size.width, mirrored);
  Planes scaled;
  scaled.reserve(crop.planes.size());
  for (const Plane& plane : crop.planes) {
    const Box& box = crop.boxes.at(scaled.size());
    const Box& part = crop.part;
    const RowRange down = part_of(box.top, box.height, plane.height(), part.top, part.height);
    const RowRange across = part_of(box.left, box.width, plane.width(), part.left, part.width);
    scaled.push_back(transpose(columns.apply(transpose(rows.apply(plane, down)), across)));
  }
  return scaled;
}

}  // namespace

Planes scale_crop(const DecodedCrop& crop, Size size, bool mirrored, ResizeFilter filter) {
  return filter == ResizeFilter::bicubic ? scale_planes<CubicTaps>(crop, size, mirrored)
                                         : scale_planes<LinearTaps>(crop, size, mirrored);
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
