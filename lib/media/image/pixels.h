// Raster, Plane and DecodedCrop: the containers for decoded pixels, with sizes and boxes.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "formats/common/bytes.h"
#include "formats/image/exif.h"

namespace shard::image {

struct Size {
  std::uint32_t width = 0;
  std::uint32_t height = 0;

  [[nodiscard]] std::uint64_t pixels() const { return std::uint64_t{width} * height; }
  [[nodiscard]] std::uint32_t shorter() const { return std::min(width, height); }
  [[nodiscard]] std::uint32_t longer() const { return std::max(width, height); }
  [[nodiscard]] Size rotated(Orientation orientation) const {
    return orientation.swaps_axes() ? Size{height, width} : *this;
  }
  bool operator==(const Size&) const = default;
};

/// Red, green, blue and alpha, not premultiplied.
using Rgba = std::array<std::uint8_t, 4>;

/// What any format decodes to.
struct Raster {
  Raster() = default;
  explicit Raster(Size of) : size(of), pixels(of.pixels()) {}

  [[nodiscard]] Rgba* row(std::size_t y) { return pixels.data() + (y * size.width); }
  [[nodiscard]] const Rgba* row(std::size_t y) const { return pixels.data() + (y * size.width); }

  Size size;
  std::vector<Rgba> pixels;
};

/// One 8-bit channel. Rows and columns are padded, with any content, to a multiple of 64, so that
/// vector code and JPEG blocks need no special case at the edges.
class Plane {
 public:
  static constexpr std::size_t alignment = 64;

  /// In samples, and fractional: a subsampled image of odd width ends inside its last sample.
  Plane(double exact_width, double exact_height)
      : exact_width_(exact_width),
        exact_height_(exact_height),
        stride_(round_up(width(), alignment)),
        samples_(std::make_unique_for_overwrite<std::uint8_t[]>(stride_ *
                                                                round_up(height(), alignment))) {}

  [[nodiscard]] double exact_width() const { return exact_width_; }
  [[nodiscard]] double exact_height() const { return exact_height_; }
  [[nodiscard]] std::size_t width() const { return whole(exact_width_); }
  [[nodiscard]] std::size_t height() const { return whole(exact_height_); }
  [[nodiscard]] std::size_t stride() const { return stride_; }
  [[nodiscard]] std::uint8_t* row(std::size_t y) const { return samples_.get() + (y * stride_); }

 private:
  static std::size_t whole(double extent) {
    const auto samples = static_cast<std::size_t>(extent);
    return static_cast<double>(samples) < extent ? samples + 1 : samples;
  }

  double exact_width_;
  double exact_height_;
  std::size_t stride_;
  std::unique_ptr<std::uint8_t[]> samples_;
};

/// A rectangle in an image, in pixels.
struct Box {
  double left = 0;
  double top = 0;
  double width = 0;
  double height = 0;
};

enum class ResizeFilter : std::uint8_t { bilinear, bicubic };

/// The box to crop from an image, and the size to scale it to.
struct CropSpec {
  Box box;
  Size size;
  bool mirrored = false;
  /// Whether the filter also reads pixels around the box, as it would if cropping followed scaling.
  bool uses_surroundings = false;
  ResizeFilter filter = ResizeFilter::bilinear;
  std::string_view seek_points{};  ///< From the index. They do not change the result.
};

/// The first pixel that a fractional range covers, and the count, in a row of `limit` pixels.
inline std::pair<std::uint32_t, std::uint32_t> covered_pixels(double begin, double extent,
                                                              std::uint32_t limit) {
  const std::uint32_t first = std::min(static_cast<std::uint32_t>(begin), limit - 1);
  return {first, std::min(static_cast<std::uint32_t>(std::ceil(begin + extent)), limit) - first};
}

/// JPEG's native form: Y alone, or Y, Cb and Cr, each at any resolution.
using Planes = std::vector<Plane>;

/// The samples that a crop covers: one plane of grey, or three of colour, each at any resolution.
struct DecodedCrop {
  Planes planes;
  std::array<Box, 3> boxes{};  ///< The crop within each plane.
  bool is_ycbcr = false;       ///< Otherwise the planes are red, green and blue.
  Box part{0, 0, 1, 1};        ///< What is to be shown, in fractions of the boxes.
};

}  // namespace shard::image
