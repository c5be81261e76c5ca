// The CUDA kernel that crops, resizes, flips and normalises a batch. Each thread makes whole pixels
// from the source, so the kernel needs no barrier and no memory between two passes.
#pragma once

#include <cstddef>

#include "gpu/kernel.h"

namespace shard::gpu {

/// The source pixels that make one output pixel along one axis. The filter widens when the image
/// shrinks, which is how Pillow and torchvision antialias.
class FilterWindow {
 public:
  __device__ FilterWindow(const CropAxis& axis, unsigned position, bool is_bicubic)
      : is_bicubic_(is_bicubic) {
    const float spread = axis.step > 1 ? axis.step : 1;
    const float reach = is_bicubic ? 2 * spread : spread;
    const auto low = static_cast<float>(axis.first);
    const auto high = static_cast<float>(axis.end);
    const float centre = axis.begin + ((static_cast<float>(position) + 0.5F) * axis.step);
    centre_ = limit(centre - 0.5F, low, high - 1);
    scale_ = 1 / spread;
    first = static_cast<int>(limit(centre_ - reach + 1, low, high));
    end = static_cast<int>(limit(centre_ + reach + 1, low, high));
  }

  /// A triangle or Catmull-Rom. The caller divides by the sum of the weights.
  [[nodiscard]] __device__ float weight(int pixel) const {
    const float offset = (static_cast<float>(pixel) - centre_) * scale_;
    const float x = offset < 0 ? -offset : offset;
    if (!is_bicubic_) return x < 1 ? 1 - x : 0;
    if (x < 1) return (((1.5F * x) - 2.5F) * x * x) + 1;
    return x < 2 ? (((((-0.5F * x) + 2.5F) * x) - 4) * x) + 2 : 0;
  }

  __device__ static float limit(float value, float low, float high) {
    return value < low ? low : value > high ? high : value;
  }

  int first = 0;
  int end = 0;

 private:
  bool is_bicubic_;
  float centre_ = 0;
  float scale_ = 1;
};

__device__ inline void filter_pixel(const CropImage& image, const FilterWindow& across,
                                    const FilterWindow& down, unsigned (&levels)[3]) {
  float across_total = 0;
  for (int x = across.first; x < across.end; ++x) across_total += across.weight(x);
  const float across_scale = 1 / across_total;
  float sums[3] = {};
  float total = 0;
  for (int y = down.first; y < down.end; ++y) {
    const std::uint8_t* row = image.source + (static_cast<std::size_t>(y) * image.source_width * 3);
    float row_sums[3] = {};
    for (int x = across.first; x < across.end; ++x) {
      const float weight = across.weight(x);
      for (int c = 0; c < 3; ++c) row_sums[c] += weight * static_cast<float>(row[(3 * x) + c]);
    }
    // A row is clipped as it would be in an image of bytes, which matters for bicubic's overshoot.
    const float weight = down.weight(y);
    for (int c = 0; c < 3; ++c)
      sums[c] += weight * FilterWindow::limit(row_sums[c] * across_scale, 0, 255);
    total += weight;
  }
  for (int c = 0; c < 3; ++c)
    levels[c] = static_cast<unsigned>(FilterWindow::limit((sums[c] / total) + 0.5F, 0, 255));
}

__device__ inline void store_value(void* target, std::size_t position, std::uint32_t bits,
                                   std::uint32_t value_bytes) {
  if (value_bytes == 1) {
    static_cast<std::uint8_t*>(target)[position] = static_cast<std::uint8_t>(bits);
  } else if (value_bytes == 2) {
    static_cast<std::uint16_t*>(target)[position] = static_cast<std::uint16_t>(bits);
  } else {
    static_cast<std::uint32_t*>(target)[position] = bits;
  }
}

__global__ void __launch_bounds__(block_threads) crop_images(CropLaunch launch) {
  const CropImage image = launch.images[blockIdx.x / launch.blocks_per_image];
  const CropFormat& format = *launch.format;
  const std::size_t pixels = std::size_t{image.width} * image.height;
  const std::size_t stride = std::size_t{launch.blocks_per_image} * block_threads;
  std::size_t pixel = (blockIdx.x % launch.blocks_per_image * block_threads) + threadIdx.x;
  for (; pixel < pixels; pixel += stride) {
    const auto y = static_cast<unsigned>(pixel / image.width);
    const auto x = static_cast<unsigned>(pixel - (std::size_t{y} * image.width));
    unsigned levels[3];
    filter_pixel(image, {image.across, image.mirrored ? image.width - 1 - x : x, format.is_bicubic},
                 {image.down, y, format.is_bicubic}, levels);
    for (std::size_t c = 0; c < 3; ++c) {
      store_value(image.target, format.channels_first ? (c * pixels) + pixel : (3 * pixel) + c,
                  format.values[c][levels[c]], format.value_bytes);
    }
  }
}

}  // namespace shard::gpu
