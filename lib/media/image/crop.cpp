// Splits pixels into planes before scaling, and joins the scaled planes into RGB.
#include "media/image/crop.h"

#include <algorithm>
#include <bit>

#include "formats/common/cpu_dispatch.h"
#include "media/image/scale.h"

namespace shard::image {
namespace {

SHARD_KERNEL void split_row(const Rgba* __restrict in, std::size_t width,
                            std::uint8_t* __restrict red, std::uint8_t* __restrict green,
                            std::uint8_t* __restrict blue) {
  for (std::size_t x = 0; x < width; ++x) {
    const auto pixel = load<std::uint32_t>(&in[x]);
    red[x] = static_cast<std::uint8_t>(pixel);
    green[x] = static_cast<std::uint8_t>(pixel >> 8);
    blue[x] = static_cast<std::uint8_t>(pixel >> 16);
  }
}

constexpr std::size_t join_pixels = 32;
using Levels = std::int16_t __attribute__((vector_size(join_pixels)));
using SamplePairs = std::uint16_t __attribute__((vector_size(join_pixels)));
using Samples16 = std::uint8_t __attribute__((vector_size(16)));

/// JFIF's matrix, in eight binary places. Whole multiples are split off, so that 16 bits suffice.
SHARD_KERNEL void ycbcr_to_rgb(Levels* channels) {
  const Levels luma = channels[0];
  const Levels blue = channels[1] - 128;
  const Levels red = channels[2] - 128;
  channels[0] = luma + red + (((red * 103) + 128) >> 8);
  channels[1] = luma - red + (((red * 73) - (blue * 88) + 128) >> 8);
  channels[2] = luma + blue + blue + ((128 - (blue * 58)) >> 8);
#pragma GCC unroll 3
  for (std::size_t i = 0; i < 3; ++i) {
    // Without a comparison, which GCC does not split into narrower vectors.
    const Levels positive = channels[i] & ~(channels[i] >> 15);
    channels[i] = (positive | ((255 - positive) >> 15)) & 255;
  }
}

/// Converts the even pixels and the odd ones separately, so that no byte has to move.
SHARD_KERNEL void ycbcr_to_rgb(SamplePairs* channels) {
  Levels even[3];
  Levels odd[3];
#pragma GCC unroll 3
  for (std::size_t i = 0; i < 3; ++i) {
    even[i] = __builtin_convertvector(channels[i] & 255, Levels);
    odd[i] = __builtin_convertvector(channels[i] >> 8, Levels);
  }
  ycbcr_to_rgb(even);
  ycbcr_to_rgb(odd);
#pragma GCC unroll 3
  for (std::size_t i = 0; i < 3; ++i) {
    channels[i] = __builtin_convertvector(even[i], SamplePairs) |
                  (__builtin_convertvector(odd[i], SamplePairs) << 8);
  }
}

/// Writes 16 pixels. In their three vectors a channel uses each lane once, so one shuffle puts all
/// of its samples into their lanes.
SHARD_KERNEL void interleave(Samples16 r, Samples16 g, Samples16 b, std::byte* out) {
  r = __builtin_shufflevector(r, r, 0, 11, 6, 1, 12, 7, 2, 13, 8, 3, 14, 9, 4, 15, 10, 5);
  g = __builtin_shufflevector(g, g, 5, 0, 11, 6, 1, 12, 7, 2, 13, 8, 3, 14, 9, 4, 15, 10);
  b = __builtin_shufflevector(b, b, 10, 5, 0, 11, 6, 1, 12, 7, 2, 13, 8, 3, 14, 9, 4, 15);
  constexpr Samples16 first{255, 0, 0, 255, 0, 0, 255, 0, 0, 255, 0, 0, 255, 0, 0, 255};
  constexpr Samples16 second{0, 255, 0, 0, 255, 0, 0, 255, 0, 0, 255, 0, 0, 255, 0, 0};
  const Samples16 start = b ^ ((r ^ b) & first) ^ ((g ^ b) & second);
  const Samples16 middle = r ^ ((g ^ r) & first) ^ ((b ^ r) & second);
  const Samples16 end = r ^ g ^ b ^ start ^ middle;
  std::memcpy(out, &start, sizeof start);
  std::memcpy(out + sizeof start, &middle, sizeof middle);
  std::memcpy(out + (2 * sizeof start), &end, sizeof end);
}

SHARD_KERNEL void join_planes(const Planes& planes, bool is_ycbcr, Size size, std::byte* out) {
  const std::size_t stride = planes[0].stride();
  const std::array first{planes[0].row(0), planes[1 % planes.size()].row(0), planes.back().row(0)};
  std::array<std::byte, 3 * join_pixels> last;
  for (std::size_t y = 0; y < size.height; ++y) {
    for (std::size_t x = 0; x < size.width; x += join_pixels) {
      SamplePairs channels[3];
#pragma GCC unroll 3
      for (std::size_t i = 0; i < 3; ++i) {
        SamplePairs samples;
        std::memcpy(&samples, first[i] + (y * stride) + x, sizeof samples);
        channels[i] = samples;
      }
      if (is_ycbcr) ycbcr_to_rgb(channels);
      const std::size_t count = std::min(size.width - x, join_pixels);
      std::byte* const target = count == join_pixels ? out : last.data();
      Samples16 halves[3][2];
#pragma GCC unroll 3
      for (std::size_t i = 0; i < 3; ++i) {
        const SamplePairs c = channels[i];
        halves[i][0] =
            std::bit_cast<Samples16>(__builtin_shufflevector(c, c, 0, 1, 2, 3, 4, 5, 6, 7));
        halves[i][1] =
            std::bit_cast<Samples16>(__builtin_shufflevector(c, c, 8, 9, 10, 11, 12, 13, 14, 15));
      }
      interleave(halves[0][0], halves[1][0], halves[2][0], target);
      interleave(halves[0][1], halves[1][1], halves[2][1], target + (last.size() / 2));
      if (count < join_pixels) std::memcpy(out, last.data(), 3 * count);
      out += 3 * count;
    }
  }
}

}  // namespace

DecodedCrop make_rgb_crop(Size size, const Box& box) {
  const auto [left, columns] = covered_pixels(box.left, box.width, size.width);
  const auto [top, rows] = covered_pixels(box.top, box.height, size.height);
  DecodedCrop decoded;
  while (decoded.planes.size() < 3) decoded.planes.emplace_back(columns, rows);
  decoded.boxes.fill({box.left - left, box.top - top, box.width, box.height});
  return decoded;
}

void write_crop_row(const Rgba* pixels, const DecodedCrop& decoded, std::size_t y) {
  const Planes& planes = decoded.planes;
  dispatch<split_row>(pixels, planes[0].width(), planes[0].row(y), planes[1].row(y),
                      planes[2].row(y));
}

DecodedCrop split_crop(Size size, const Box& box,
                       const std::function<const Rgba*(std::uint32_t)>& row) {
  const std::uint32_t left = covered_pixels(box.left, box.width, size.width).first;
  const auto [top, rows] = covered_pixels(box.top, box.height, size.height);
  DecodedCrop decoded = make_rgb_crop(size, box);
  for (std::uint32_t y = 0; y < rows; ++y) write_crop_row(row(top + y) + left, decoded, y);
  return decoded;
}

DecodedCrop read_with_surroundings(ImageDecoder& decoder, const CropSpec& crop) {
  if (!crop.uses_surroundings) return decoder.read_crop(crop);
  const auto widen = [](double& begin, double& extent, std::uint32_t& outputs, double limit) {
    // The filter reaches as far as one output pixel, or one sample of halved chroma.
    const double step = extent / outputs;
    const double end = std::min(begin + extent + std::max(step, 2.0), limit);
    begin = std::max(begin - std::max(step, 2.0), 0.0);
    extent = end - begin;
    outputs = std::max(outputs, static_cast<std::uint32_t>(extent / step));  // for the DCT scale
  };
  CropSpec wider = crop;
  Box& outer = wider.box;
  widen(outer.left, outer.width, wider.size.width, decoder.info.size.width);
  widen(outer.top, outer.height, wider.size.height, decoder.info.size.height);
  DecodedCrop decoded = decoder.read_crop(wider);
  decoded.part = {(crop.box.left - outer.left) / outer.width,
                  (crop.box.top - outer.top) / outer.height, crop.box.width / outer.width,
                  crop.box.height / outer.height};
  return decoded;
}

void scale_to_rgb(const DecodedCrop& decoded, Size size, bool mirrored, std::span<std::byte> rgb) {
  const Planes scaled = scale_crop(decoded, size, mirrored);
  dispatch<join_planes>(scaled, decoded.is_ycbcr && scaled.size() == 3, size, rgb.data());
}

}  // namespace shard::image
