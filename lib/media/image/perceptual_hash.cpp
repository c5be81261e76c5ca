// Computes the quality scores, and the perceptual hash from a fixed-point DCT.
#include "media/image/perceptual_hash.h"

#include <algorithm>
#include <numbers>

#include "formats/common/cpu_dispatch.h"
#include "media/image/scale.h"

namespace shard::image {
namespace {

constexpr double analysis_pixels = 192 * 192;

struct Energy {
  std::uint64_t slope = 0;
  std::uint64_t bend = 0;
  std::uint64_t count = 0;
};

/// Adds the energy of the first and second differences between three runs of samples.
SHARD_KERNEL void add_energy(const std::uint8_t* before, std::size_t step, std::size_t count,
                             Energy& energy) {
  Energy own;
  for (std::size_t i = 0; i < count; ++i) {
    const int slope = before[i + step] - before[i];
    const int bend = before[i + (2 * step)] - before[i + step] - slope;
    own.slope += static_cast<unsigned>(slope * slope);
    own.bend += static_cast<unsigned>(bend * bend);
  }
  energy.slope += own.slope;
  energy.bend += own.bend;
  energy.count += count;
}

/// Squares let the strongest edges decide, so a sharp subject outweighs a soft background. The
/// ratio does not depend on contrast. The worse axis counts, as a shake blurs only one.
double sharpness_of(const Plane& luma) {
  Energy horizontal;
  Energy vertical;
  for (std::size_t y = 0; y < luma.height(); ++y) {
    if (luma.width() > 2) dispatch<add_energy>(luma.row(y), 1, luma.width() - 2, horizontal);
    if (y + 2 < luma.height())
      dispatch<add_energy>(luma.row(y), luma.stride(), luma.width(), vertical);
  }
  double least = 1;
  for (const auto& [slope, bend, count] : {horizontal, vertical}) {
    if (slope == 0) continue;
    // Rounding to eight bits bends the smoothest ramp by this much.
    const std::uint64_t own = bend - std::min(bend, count / 2);
    least = std::min(least, std::sqrt(static_cast<double>(own) / static_cast<double>(4 * slope)));
  }
  return least;
}

constexpr std::size_t side = 64;
constexpr std::size_t frequencies = 16;
constexpr double unit = 1 << 12;

using DctBasis = std::array<std::array<std::int16_t, side>, frequencies>;

/// The orthonormal DCT basis, in fixed point, so that every CPU gives the same bits.
DctBasis make_dct_basis() {
  DctBasis basis{};
  for (std::size_t u = 0; u < frequencies; ++u) {
    for (std::size_t x = 0; x < side; ++x) {
      const double angle = std::numbers::pi * static_cast<double>(((2 * x) + 1) * u) / (2 * side);
      basis[u][x] =
          static_cast<std::int16_t>(std::lround(std::cos(angle) * std::sqrt(2.0 / side) * unit));
    }
  }
  return basis;
}

using Spectrum = std::array<std::array<std::int64_t, frequencies>, frequencies>;

/// Indexed by horizontal, then vertical frequency. The mean is removed, or rounding would spread
/// it.
SHARD_KERNEL void transform(const Plane& square, const DctBasis& basis, Spectrum& spectrum) {
  int sum = 0;
  for (std::size_t y = 0; y < side; ++y) {
    for (std::size_t x = 0; x < side; ++x) sum += square.row(y)[x];
  }
  const int mean = sum / static_cast<int>(side * side);
  for (std::size_t y = 0; y < side; ++y) {
    const std::uint8_t* row = square.row(y);
    for (std::size_t u = 0; u < frequencies; ++u) {
      int horizontal = 0;
      for (std::size_t x = 0; x < side; ++x)
        horizontal += static_cast<std::int16_t>(row[x] - mean) * basis[u][x];
      for (std::size_t v = 0; v < frequencies; ++v)
        spectrum[u][v] += std::int64_t{horizontal} * basis[v][y];
    }
  }
}

}  // namespace

Size analysis_size(Size size) {
  const double factor =
      std::min(std::sqrt(analysis_pixels / static_cast<double>(size.pixels())), 1.0);
  const auto scaled = [&](std::uint32_t pixels) {
    return std::max(static_cast<std::uint32_t>(std::lround(pixels * factor)), 1U);
  };
  return {scaled(size.width), scaled(size.height)};
}

PictureScores score(const Plane& luma) {
  std::array<std::uint32_t, 256> counts{};
  for (std::size_t y = 0; y < luma.height(); ++y) {
    for (const std::uint8_t level : std::span(luma.row(y), luma.width())) ++counts[level];
  }
  const auto pixels = static_cast<double>(luma.width() * luma.height());
  PictureScores scores{.sharpness = sharpness_of(luma)};
  double darker = 0;
  double mean = 0;
  double mean_square = 0;
  for (std::size_t level = 0; level < counts.size(); ++level) {
    const double value = static_cast<double>(level) / 255;
    const double share = counts[level] / pixels;
    // The 99th percentile, so that a lit subject on black is not dark.
    if (darker < 0.99 && share > 0) scores.brightness = value;
    darker += share;
    mean += share * value;
    mean_square += share * value * value;
  }
  scores.contrast = std::sqrt(std::max(mean_square - (mean * mean), 0.0));
  return scores;
}

std::optional<PerceptualHash> perceptual_hash(const Plane& luma) {
  // Rounding to eight bits alone leaves about 0.3 in every coefficient.
  constexpr auto noise = static_cast<std::int64_t>(1.5 * unit * unit);
  constexpr int min_significant = 64;
  static const DctBasis basis = make_dct_basis();
  Spectrum spectrum{};
  dispatch<transform>(scale(luma, {}, side, side), basis, spectrum);
  spectrum[0][0] = 0;

  PerceptualHash hash;
  int significant = 0;
  for (std::size_t u = 0; u < frequencies; ++u) {
    std::uint64_t& word = (u % 2 == 0 ? hash.even : hash.odd)[u / (frequencies / 2)];
    for (const std::int64_t coefficient : spectrum[u]) {
      word = (word << 1) | (coefficient > 0 ? 1U : 0U);
      // Only the even half counts: the search uses it, and a symmetric image has no odd half.
      significant += u % 2 == 0 && std::abs(coefficient) > noise ? 1 : 0;
    }
  }
  return significant >= min_significant ? std::optional(hash) : std::nullopt;
}

}  // namespace shard::image
