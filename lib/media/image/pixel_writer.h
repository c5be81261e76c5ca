// PixelWriter: the last pass of decoding, which writes planes as RGB in the format that a model
// takes.
#pragma once

#include <span>

#include "media/image/pixels.h"

namespace shard::image {

enum class ValueType : std::uint8_t { uint8, float16, float32 };

struct PixelFormat {
  ValueType type = ValueType::uint8;
  bool channels_first = false;  ///< All of red, then green, then blue. Otherwise pixel by pixel.
  /// A float is (level / 255 - mean) / deviation, with the numbers of its channel.
  std::array<float, 3> mean{0, 0, 0};
  std::array<float, 3> deviation{1, 1, 1};

  [[nodiscard]] bool is_plain_rgb() const { return type == ValueType::uint8 && !channels_first; }
  [[nodiscard]] std::size_t value_bytes() const {
    return type == ValueType::uint8 ? 1 : type == ValueType::float16 ? 2 : 4;
  }
  [[nodiscard]] std::uint64_t bytes(Size size) const { return 3 * value_bytes() * size.pixels(); }
};

/// Floats have the same bits as those of torchvision's ToTensor and Normalize. Thread-safe.
class PixelWriter {
 public:
  /// The bits of the float for each level of one channel.
  using Table = std::array<std::uint32_t, 256>;

  explicit PixelWriter(const PixelFormat& format = {});

  [[nodiscard]] const PixelFormat& format() const { return format_; }

  /// Takes one plane of grey or three of colour, each of `size`. `out` has the format's bytes().
  void write(Planes planes, bool is_ycbcr, Size size, std::span<std::byte> out) const;

 private:
  void write_interleaved(const Planes& planes, bool is_ycbcr, Size size, std::byte* out) const;
  void write_planar(const Planes& planes, bool is_ycbcr, Size size, std::byte* out) const;

  PixelFormat format_;
  std::vector<Table> tables_;  ///< Empty for uint8.
};

}  // namespace shard::image
