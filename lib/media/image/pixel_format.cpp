// Converts colours, interleaves channels and normalises levels, a row at a time.
#include "media/image/pixel_format.h"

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

/// The bits of the nearest half-precision number, for which not every CPU has an instruction.
SHARD_KERNEL std::uint16_t half_bits(float value) {
  constexpr int dropped_bits = 13;
  constexpr auto least_normal = std::bit_cast<std::int32_t>(0x1p-14F);
  constexpr auto overflow = std::bit_cast<std::int32_t>(0x1p16F);
  constexpr std::int32_t infinity = 0x7C00;
  const auto bits = std::bit_cast<std::int32_t>(value);
  const std::int32_t power = std::min(std::max(bits & 0x7F800000, least_normal), overflow);
  // Adding a number this much larger rounds off the dropped bits, and leaves the others lowest.
  const std::int32_t larger = power + (dropped_bits << 23);
  const float sum = std::abs(value) + std::bit_cast<float>(larger);
  // The leading 1, and any carry from rounding, add to the exponent.
  const std::int32_t half =
      std::bit_cast<std::int32_t>(sum) - larger + ((power - least_normal) >> dropped_bits);
  return static_cast<std::uint16_t>(std::min(half, infinity) | ((bits >> 16) & 0x8000));
}

/// Rounds as torchvision does. On a busy machine, looking the floats up in a table added 12% to the
/// time of a crop, and this adds 5%.
template <class Value>
SHARD_KERNEL void normalize_row(const std::byte* __restrict levels, std::size_t count,
                                const float* __restrict means, const float* __restrict deviations,
                                std::byte* __restrict out) {
  // With 1 / 255 in two parts, the sum below equals the slower division for all 256 levels.
  constexpr float coarse = 257.0F / 65536;
  constexpr auto fine = static_cast<float>((1.0 / 255) - (257.0 / 65536));
  for (std::size_t i = 0; i < count; ++i) {
    const auto level = static_cast<float>(std::to_integer<int>(levels[i]));
    const float normalized = ((level * coarse) + (level * fine) - means[i]) / deviations[i];
    Value value;
    if constexpr (std::is_same_v<Value, float>) {
      value = normalized;
    } else {
      value = half_bits(normalized);
    }
    std::memcpy(out + (i * sizeof value), &value, sizeof value);
  }
}

/// Writes rows of `width` pixels, which have the `channels` from `first_channel` on.
class PixelRowWriter {
 public:
  PixelRowWriter(const PixelFormat& format, std::size_t width, std::size_t first_channel,
                 std::size_t channels)
      : type_(format.type), count_(width * channels) {
    if (type_ == ValueType::uint8) return;
    means_.resize(count_);
    deviations_.resize(count_);
    for (std::size_t channel = 0; channel < channels; ++channel) {
      for (std::size_t i = channel; i < count_; i += channels) {
        means_[i] = format.mean.at(first_channel + channel);
        deviations_[i] = format.deviation.at(first_channel + channel);
      }
    }
  }

  void write(const std::byte* levels, std::byte* out) const {
    if (type_ == ValueType::float32) {
      dispatch<normalize_row<float>>(levels, count_, means_.data(), deviations_.data(), out);
    } else if (type_ == ValueType::float16) {
      dispatch<normalize_row<std::uint16_t>>(levels, count_, means_.data(), deviations_.data(),
                                             out);
    } else {
      std::memcpy(out, levels, count_);
    }
  }

 private:
  ValueType type_;
  std::size_t count_;
  std::vector<float> means_;  ///< One for each value of a row, so that both layouts vectorise.
  std::vector<float> deviations_;
};

void write_interleaved(const Planes& planes, bool is_ycbcr, Size size, const PixelFormat& format,
                       std::byte* out) {
  const bool is_direct = format.is_plain_rgb();
  const PixelRowWriter writer(format, size.width, 0, 3);
  std::vector<std::byte> levels(is_direct ? 0 : std::size_t{3} * size.width);
  for (std::size_t y = 0; y < size.height; ++y, out += format.bytes({size.width, 1})) {
    dispatch<join_row>(channel_rows(planes, y), is_ycbcr, size.width,
                       is_direct ? out : levels.data());
    if (!is_direct) writer.write(levels.data(), out);
  }
}

/// One channel at a time, so that memory is written in a single stream.
void write_planar(const Planes& planes, bool is_ycbcr, Size size, const PixelFormat& format,
                  std::byte* out) {
  for (std::size_t y = 0; is_ycbcr && y < size.height; ++y)
    dispatch<ycbcr_row_to_rgb>(channel_rows(planes, y), size.width);
  for (std::size_t channel = 0; channel < 3; ++channel) {
    const Plane& plane = planes[channel % planes.size()];
    const PixelRowWriter writer(format, size.width, channel, 1);
    for (std::size_t y = 0; y < size.height; ++y, out += format.value_bytes() * size.width)
      writer.write(reinterpret_cast<const std::byte*>(plane.row(y)), out);
  }
}

}  // namespace

std::uint32_t value_bits(const PixelFormat& format, std::size_t channel, std::uint8_t level) {
  if (format.type == ValueType::uint8) return level;
  const std::byte in{level};
  float value = 0;
  normalize_row<float>(&in, 1, &format.mean.at(channel), &format.deviation.at(channel),
                       reinterpret_cast<std::byte*>(&value));
  if (format.type == ValueType::float16) return half_bits(value);
  const auto bits = std::bit_cast<std::uint32_t>(value);
  // bfloat16 is the upper half, rounded to the nearest even number.
  return format.type == ValueType::float32 ? bits : (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16;
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the planes' samples are overwritten
void write_pixels(Planes planes, bool is_ycbcr, Size size, const PixelFormat& format,
                  std::span<std::byte> out) {
  const auto write = format.channels_first ? write_planar : write_interleaved;
  write(planes, is_ycbcr && planes.size() == 3, size, format, out.data());
}

}  // namespace shard::image
