// Converts colours, interleaves channels and looks up floats, a row at a time.
#include "media/image/pixel_writer.h"

#include <algorithm>
#include <bit>

#include "formats/common/cpu_dispatch.h"

namespace shard::image {
namespace {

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

using ChannelRows = std::array<std::uint8_t*, 3>;

ChannelRows channel_rows(const Planes& planes, std::size_t y) {
  return {planes[0].row(y), planes[planes.size() / 2].row(y), planes.back().row(y)};
}

SHARD_KERNEL void load_rgb(const ChannelRows& rows, std::size_t x, bool is_ycbcr,
                           SamplePairs* channels) {
#pragma GCC unroll 3
  for (std::size_t i = 0; i < 3; ++i) {
    SamplePairs samples;
    std::memcpy(&samples, rows[i] + x, sizeof samples);
    channels[i] = samples;
  }
  if (is_ycbcr) ycbcr_to_rgb(channels);
}

/// Writes a row with red, green and blue side by side.
SHARD_KERNEL void join_row(ChannelRows rows, bool is_ycbcr, std::size_t width, std::byte* out) {
  std::array<std::byte, 3 * join_pixels> last;
  for (std::size_t x = 0; x < width; x += join_pixels) {
    SamplePairs channels[3];
    load_rgb(rows, x, is_ycbcr, channels);
    const std::size_t count = std::min(width - x, join_pixels);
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

/// In place.
SHARD_KERNEL void ycbcr_row_to_rgb(ChannelRows rows, std::size_t width) {
  for (std::size_t x = 0; x < width; x += join_pixels) {
    SamplePairs channels[3];
    load_rgb(rows, x, true, channels);
#pragma GCC unroll 3
    for (std::size_t i = 0; i < 3; ++i) {
      const SamplePairs samples = channels[i];
      std::memcpy(rows[i] + x, &samples, sizeof samples);
    }
  }
}

/// Writes the floats for the samples of `rows`, interleaved. Stores to memory set the pace, so
/// vector arithmetic, which would also round otherwise than torchvision, saved only 2% of a crop's
/// time.
template <class Bits, std::size_t channels>
void look_up_row(std::array<std::uint8_t*, channels> rows, const PixelWriter::Table* tables,
                 std::size_t width, std::byte* out) {
  for (std::size_t x = 0; x < width; ++x) {
#pragma GCC unroll 3
    for (std::size_t i = 0; i < channels; ++i, out += sizeof(Bits)) {
      const auto bits = static_cast<Bits>(tables[i][rows[i][x]]);
      std::memcpy(out, &bits, sizeof bits);
    }
  }
}

/// The bits of the nearest half-precision number. GCC 12 has no such type on every CPU.
std::uint32_t half_bits(float value) {
  constexpr int least_exponent = -14;
  constexpr int fraction_bits = 10;
  constexpr float infinity = 0x7C00;
  const int exponent = std::clamp(std::ilogb(value), least_exponent, 16);
  // The leading 1, and any carry from rounding, add to the exponent.
  const float bits = std::nearbyint(std::ldexp(std::abs(value), fraction_bits - exponent)) +
                     static_cast<float>((exponent - least_exponent) << fraction_bits);
  return static_cast<std::uint32_t>(std::min(bits, infinity)) | (std::signbit(value) ? 0x8000U : 0);
}

}  // namespace

PixelWriter::PixelWriter(const PixelFormat& format) : format_(format) {
  if (format.type == ValueType::uint8) return;
  tables_.resize(3);
  for (std::size_t i = 0; i < 3; ++i) {
    for (std::size_t level = 0; level < tables_[i].size(); ++level) {
      const float value =
          ((static_cast<float>(level) / 255) - format.mean.at(i)) / format.deviation.at(i);
      tables_[i].at(level) = format.type == ValueType::float16
                                 ? half_bits(value)
                                 : std::bit_cast<std::uint32_t>(value);
    }
  }
}

void PixelWriter::write(Planes planes, bool is_ycbcr, Size size, std::span<std::byte> out) const {
  is_ycbcr = is_ycbcr && planes.size() == 3;
  if (format_.channels_first) {
    write_planar(planes, is_ycbcr, size, out.data());
  } else {
    write_interleaved(planes, is_ycbcr, size, out.data());
  }
}

void PixelWriter::write_interleaved(const Planes& planes, bool is_ycbcr, Size size,
                                    std::byte* out) const {
  const auto write_floats = format_.type == ValueType::float16 ? look_up_row<std::uint16_t, 3>
                                                               : look_up_row<std::uint32_t, 3>;
  for (std::size_t y = 0; y < size.height; ++y, out += format_.bytes({size.width, 1})) {
    const ChannelRows rows = channel_rows(planes, y);
    if (tables_.empty()) {
      dispatch<join_row>(rows, is_ycbcr, size.width, out);
    } else {
      if (is_ycbcr) dispatch<ycbcr_row_to_rgb>(rows, size.width);
      write_floats(rows, tables_.data(), size.width, out);
    }
  }
}

/// One channel at a time: writing a row of each in turn made float32 crops 20% slower.
void PixelWriter::write_planar(const Planes& planes, bool is_ycbcr, Size size,
                               std::byte* out) const {
  for (std::size_t y = 0; is_ycbcr && y < size.height; ++y)
    dispatch<ycbcr_row_to_rgb>(channel_rows(planes, y), size.width);
  const auto write_floats = format_.type == ValueType::float16 ? look_up_row<std::uint16_t, 1>
                                                               : look_up_row<std::uint32_t, 1>;
  for (std::size_t i = 0; i < 3; ++i) {
    const Plane& plane = planes[i % planes.size()];
    for (std::size_t y = 0; y < size.height; ++y, out += format_.value_bytes() * size.width) {
      if (tables_.empty()) {
        std::memcpy(out, plane.row(y), size.width);
      } else {
        write_floats({plane.row(y)}, &tables_[i], size.width, out);
      }
    }
  }
}

}  // namespace shard::image
