// The colour matrices of ITU-T H.273, and the kernels that apply them to a row.
#include "media/avif/yuv.h"

#include <algorithm>
#include <cstring>
#include <optional>

#include "formats/common/cpu_dispatch.h"

namespace shard::avif {
namespace {

/// For red, green and blue: the weights of Y, U and V, and an offset.
using ColourMatrix = std::array<std::array<float, 4>, 3>;

constexpr unsigned identity_matrix = 0;
constexpr unsigned ycgco_matrix = 8;
/// The sum of the weights with which four chroma samples are blended.
constexpr float chroma_weight = 16;

ColourMatrix from_luma_shares(float red, float blue) {
  const float green = 1 - red - blue;
  return {{{1, 0, 2 * (1 - red)},
           {1, -2 * blue * (1 - blue) / green, -2 * red * (1 - red) / green},
           {1, 2 * (1 - blue), 0}}};
}

/// For Y from 0 to 1, and U and V from -0.5 to 0.5.
std::optional<ColourMatrix> unit_matrix(const YuvFrame& frame) {
  if (frame.channels[1].samples == nullptr) return ColourMatrix{{{1}, {1}, {1}}};
  unsigned matrix = frame.matrix;
  if (matrix == 12) {  // derived from the primaries
    if (frame.primaries == 12) return from_luma_shares(0.2290F, 0.0793F);  // Display P3
    matrix = frame.primaries == 2 ? 1 : frame.primaries;
    if (matrix != 1 && matrix != 5 && matrix != 6 && matrix != 9) return std::nullopt;
  }
  switch (matrix) {
    case identity_matrix:
      return ColourMatrix{{{0, 0, 1}, {1, 0, 0}, {0, 1, 0}}};
    case 1:  // BT.709
      return from_luma_shares(0.2126F, 0.0722F);
    case 2:  // unspecified
    case 5:
    case 6:  // BT.601
      return from_luma_shares(0.299F, 0.114F);
    case 4:  // FCC
      return from_luma_shares(0.30F, 0.11F);
    case 7:  // SMPTE 240M
      return from_luma_shares(0.212F, 0.087F);
    case ycgco_matrix:
      return ColourMatrix{{{1, -1, 1}, {1, 1, 0}, {1, -1, -1}}};
    case 9:  // BT.2020
      return from_luma_shares(0.2627F, 0.0593F);
    default:
      return std::nullopt;
  }
}

/// From a sample of Y and blended samples of U and V, to values from 0 to 255.
ColourMatrix sample_matrix(const YuvFrame& frame) {
  const auto step = static_cast<float>(1U << (frame.depth - 8));
  const float black = frame.is_full_range ? 0 : 16 * step;
  const float luma_range = frame.is_full_range ? (256 * step) - 1 : 219 * step;
  const bool is_like_luma = frame.matrix == identity_matrix;
  const float neutral = is_like_luma ? black : 128 * step;
  const float chroma_range = is_like_luma || frame.is_full_range ? luma_range : 224 * step;
  ColourMatrix matrix = unit_matrix(frame).value_or(ColourMatrix());
  for (auto& [y, u, v, offset] : matrix) {
    y *= 255 / luma_range;
    u *= 255 / (chroma_range * chroma_weight);
    v *= 255 / (chroma_range * chroma_weight);
    offset = 0.5F - (y * black) - ((u + v) * neutral * chroma_weight);
  }
  return matrix;
}

/// Blends two rows 3 to 1. The sums of 12-bit samples still fit after enlarge_chroma().
template <class Sample>
SHARD_KERNEL void blend_chroma(const Sample* __restrict near, const Sample* __restrict far,
                               std::size_t count, unsigned factor, std::uint16_t* __restrict out) {
  for (std::size_t x = 0; x < count; ++x)
    out[x] = static_cast<std::uint16_t>(((3U * near[x]) + far[x]) * factor);
}

/// `in` has a copy of its first sample before it, and of its last sample after it.
SHARD_KERNEL void enlarge_chroma(const std::uint16_t* __restrict in, std::size_t count,
                                 std::uint16_t* __restrict out) {
  for (std::size_t x = 0; x < count; ++x) {
    out[2 * x] = static_cast<std::uint16_t>((3 * in[x + 1]) + in[x]);
    out[(2 * x) + 1] = static_cast<std::uint16_t>((3 * in[x + 1]) + in[x + 2]);
  }
}

template <class Sample>
SHARD_KERNEL void apply_matrix(const Sample* __restrict y, const std::uint16_t* __restrict u,
                               const std::uint16_t* __restrict v, std::size_t width,
                               ColourMatrix matrix, image::Rgba* __restrict out) {
  for (std::size_t x = 0; x < width; ++x) {
    std::uint32_t pixel = 0xFF000000;
    for (std::size_t i = 0; i < 3; ++i) {
      const float value = (matrix[i][0] * static_cast<float>(y[x])) +
                          (matrix[i][1] * static_cast<float>(u[x])) +
                          (matrix[i][2] * static_cast<float>(v[x])) + matrix[i][3];
      pixel |= static_cast<std::uint32_t>(std::clamp(static_cast<int>(value), 0, 255)) << (8 * i);
    }
    std::memcpy(&out[x], &pixel, sizeof pixel);
  }
}

template <class Sample>
SHARD_KERNEL void set_alpha(const Sample* __restrict alpha, std::size_t width, float scale,
                            image::Rgba* __restrict out) {
  for (std::size_t x = 0; x < width; ++x) {
    const int rounded = static_cast<int>((static_cast<float>(alpha[x]) * scale) + 0.5F);  // NOLINT
    const std::uint32_t pixel =
        (load<std::uint32_t>(&out[x]) & 0xFFFFFF) | (static_cast<std::uint32_t>(rounded) << 24);
    std::memcpy(&out[x], &pixel, sizeof pixel);
  }
}

void divide_by_alpha(std::span<image::Rgba> pixels) {
  for (image::Rgba& pixel : pixels) {
    const int alpha = pixel[3];
    for (std::size_t i = 0; i < 3 && alpha < 255; ++i) {
      const int colour = alpha == 0 ? 0 : ((pixel[i] * 255) + (alpha / 2)) / alpha;
      pixel[i] = static_cast<std::uint8_t>(std::min(colour, 255));
    }
  }
}

template <class Sample>
const Sample* row_of(const YuvFrame::Channel& channel, std::size_t y) {
  return reinterpret_cast<const Sample*>(channel.samples + (y * channel.row_bytes));
}

/// Row `y` of U or V at full resolution, times chroma_weight.
template <class Sample>
void chroma_row(const YuvFrame& frame, const YuvFrame::Channel& channel, std::size_t y,
                std::uint16_t* scratch, std::uint16_t* out) {
  const std::size_t near = frame.halves_rows ? y / 2 : y;
  std::size_t far = near;
  if (frame.halves_rows && y > 0)
    far = y % 2 == 0 ? near - 1 : std::min<std::size_t>(near + 1, (frame.height - 1) / 2);
  const auto* near_row = row_of<Sample>(channel, near);
  const auto* far_row = row_of<Sample>(channel, far);
  if (!frame.halves_columns) {
    dispatch<blend_chroma<Sample>>(near_row, far_row, frame.width, 4, out);
    return;
  }
  const std::size_t count = (frame.width + 1) / 2;
  dispatch<blend_chroma<Sample>>(near_row, far_row, count, 1, scratch + 1);
  scratch[0] = scratch[1];
  scratch[count + 1] = scratch[count];
  dispatch<enlarge_chroma>(scratch, count, out);
}

template <class Sample>
void convert_frame(const YuvFrame& frame, image::Raster& out) {
  const ColourMatrix matrix = sample_matrix(frame);
  const float alpha_scale = 255 / static_cast<float>((1U << frame.depth) - 1);
  const auto& [luma, blue, red, alpha] = frame.channels;
  std::vector<std::uint16_t> scratch(frame.width + 2);
  std::vector<std::uint16_t> u(frame.width + 1);
  std::vector<std::uint16_t> v(frame.width + 1);
  for (std::size_t y = 0; y < frame.height; ++y) {
    if (blue.samples != nullptr) {
      chroma_row<Sample>(frame, blue, y, scratch.data(), u.data());
      chroma_row<Sample>(frame, red, y, scratch.data(), v.data());
    }
    dispatch<apply_matrix<Sample>>(row_of<Sample>(luma, y), u.data(), v.data(), frame.width, matrix,
                                   out.row(y));
    if (alpha.samples == nullptr) continue;
    dispatch<set_alpha<Sample>>(row_of<Sample>(alpha, y), frame.width, alpha_scale, out.row(y));
    if (frame.is_premultiplied) divide_by_alpha({out.row(y), frame.width});
  }
}

}  // namespace

bool is_convertible(const YuvFrame& frame) { return unit_matrix(frame).has_value(); }

void to_rgba(const YuvFrame& frame, image::Raster& out) {
  (frame.depth > 8 ? convert_frame<std::uint16_t> : convert_frame<std::uint8_t>)(frame, out);
}

}  // namespace shard::avif
