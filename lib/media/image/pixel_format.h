// PixelFormat: the type and layout of the values that a model takes, and the last pass of decoding,
// which writes them.
#pragma once

#include <span>

#include "media/image/pixels.h"

namespace shard::image {

/// Only a GPU writes bfloat16.
enum class ValueType : std::uint8_t { uint8, float16, float32, bfloat16 };

struct PixelFormat {
  ValueType type = ValueType::uint8;
  bool channels_first = false;  ///< All of red, then green, then blue. Otherwise pixel by pixel.
  /// A float is (level / 255 - mean) / deviation, with the numbers of its channel.
  std::array<float, 3> mean{0, 0, 0};
  std::array<float, 3> deviation{1, 1, 1};

  [[nodiscard]] bool is_plain_rgb() const { return type == ValueType::uint8 && !channels_first; }
  [[nodiscard]] std::size_t value_bytes() const {
    return type == ValueType::uint8 ? 1 : type == ValueType::float32 ? 4 : 2;
  }
  [[nodiscard]] std::uint64_t bytes(Size size) const { return 3 * value_bytes() * size.pixels(); }
};

/// The bits of the value that a level of one channel becomes, as in write_pixels().
std::uint32_t value_bits(const PixelFormat& format, std::size_t channel, std::uint8_t level);

/// Writes one plane of grey or three of colour, each of `size`, as RGB. `out` has the format's
/// bytes(). On every CPU, floats have the same bits as from torchvision's ToTensor and Normalize.
void write_pixels(Planes planes, bool is_ycbcr, Size size, const PixelFormat& format,
                  std::span<std::byte> out);

}  // namespace shard::image
