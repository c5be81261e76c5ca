// ImageTransform: where a rotation and a resize move each place in an image.
#pragma once

#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include "formats/image/exif.h"

namespace shard::labels {

struct FrameSize {
  std::uint32_t width = 0;
  std::uint32_t height = 0;

  [[nodiscard]] std::uint64_t pixels() const { return std::uint64_t{width} * height; }
  bool operator==(const FrameSize&) const = default;
};

/// What happens along one axis of the source. The axis is mirrored first, and never grows.
struct AxisTransform {
  std::uint32_t from = 1;
  std::uint32_t to = 1;
  bool mirrors = false;

  /// For a distance from the image's edge.
  [[nodiscard]] double position(double old) const {
    return (mirrors ? from - old : old) * to / from;
  }
  /// For the two ends of a range, which keep their order.
  [[nodiscard]] std::pair<double, double> range(double begin, double end) const {
    return {position(mirrors ? end : begin), position(mirrors ? begin : end)};
  }
  /// For the number of a pixel, counted from 0.
  [[nodiscard]] double pixel(double old) const { return std::floor(position(old + 0.5)); }

  /// For each new pixel, the pixel of the mirrored axis under its centre. A centre often lies
  /// exactly between two, so this keeps the running sum of Pillow's NEAREST, with its rounding.
  [[nodiscard]] std::vector<std::uint32_t> nearest_pixels() const {
    const double step = static_cast<double>(from) / to;
    std::vector<std::uint32_t> pixels(to);
    double centre = step / 2;
    for (std::uint32_t& picked : pixels) {
      picked = std::min(static_cast<std::uint32_t>(centre), from - 1);
      centre += step;
    }
    return pixels;
  }
};

struct ImageTransform {
  FrameSize from;
  Orientation rotation;
  FrameSize to;  ///< After the rotation.

  [[nodiscard]] bool changes_nothing() const { return rotation.is_upright() && from == to; }
  [[nodiscard]] AxisTransform columns() const {
    return {from.width, rotation.swaps_axes() ? to.height : to.width, rotation.mirrors_columns()};
  }
  [[nodiscard]] AxisTransform rows() const {
    return {from.height, rotation.swaps_axes() ? to.width : to.height, rotation.mirrors_rows()};
  }
  /// Puts a result of columns() and one of rows() in the order of the new x and y.
  template <class Value>
  [[nodiscard]] std::pair<Value, Value> as_xy(const Value& of_columns, const Value& of_rows) const {
    return rotation.swaps_axes() ? std::pair(of_rows, of_columns) : std::pair(of_columns, of_rows);
  }
};

}  // namespace shard::labels
