// Computes crop boxes as torchvision's CenterCrop and RandomResizedCrop do.
#include "loader/crop_policy.h"

#include <algorithm>
#include <cmath>

namespace shard::loading {
namespace {

using image::Box;

Box center_crop(double width, double height, const CropPolicy& policy) {
  const double shorter = std::min(width, height);
  const auto span = [&](double side, std::uint32_t wanted) {
    const double scaled = std::floor(policy.shorter_side * side / shorter);
    return std::pair(std::nearbyint((scaled - wanted) / 2) * side / scaled, wanted * side / scaled);
  };
  const auto [left, box_width] = span(width, policy.size.width);
  const auto [top, box_height] = span(height, policy.size.height);
  return {left, top, box_width, box_height};
}

Box random_crop(double width, double height, const CropPolicy& policy, Rng& rng) {
  constexpr int attempts = 10;
  const auto [min_ratio, max_ratio] = policy.ratio;
  const auto random_offset = [&](double room) {
    return static_cast<double>(rng.below(static_cast<std::uint64_t>(room) + 1));
  };
  for (int attempt = 0; attempt < attempts; ++attempt) {
    const double area = width * height * rng.between(policy.scale.first, policy.scale.second);
    const double ratio = std::exp(rng.between(std::log(min_ratio), std::log(max_ratio)));
    const double box_width = std::nearbyint(std::sqrt(area * ratio));
    const double box_height = std::nearbyint(std::sqrt(area / ratio));
    if (box_width >= 1 && box_height >= 1 && box_width <= width && box_height <= height) {
      return {random_offset(width - box_width), random_offset(height - box_height), box_width,
              box_height};
    }
  }
  const double box_width = std::clamp(std::nearbyint(height * max_ratio), 1.0, width);
  const double box_height = std::clamp(std::nearbyint(width / min_ratio), 1.0, height);
  return {std::floor((width - box_width) / 2), std::floor((height - box_height) / 2), box_width,
          box_height};
}

/// `place` goes from 0, for the left or top, to 1.
Box cover_crop(double width, double height, image::Size output, double place) {
  const double box_width = std::min(width, height * output.width / output.height);
  const double box_height = std::min(height, width * output.height / output.width);
  return {std::floor((width - box_width) * place), std::floor((height - box_height) * place),
          box_width, box_height};
}

}  // namespace

image::Size CropPolicy::largest_size() const {
  return bucket_sizes.empty() ? size : std::ranges::max(bucket_sizes, {}, &image::Size::pixels);
}

image::CropSpec CropPolicy::choose(image::Size original, image::Size output, Rng rng) const {
  const double width = original.width;
  const double height = original.height;
  image::CropSpec crop{{0, 0, width, height}, kind == CropMode::full_size ? original : output};
  crop.filter = filter;
  if (kind == CropMode::centre) crop.box = center_crop(width, height, *this);
  if (kind == CropMode::random) crop.box = random_crop(width, height, *this, rng);
  if (kind == CropMode::cover_centre) crop.box = cover_crop(width, height, output, 0.5);
  if (kind == CropMode::cover_random)
    crop.box = cover_crop(width, height, output, rng.between(0, 1));
  crop.uses_surroundings = kind == CropMode::centre;
  crop.mirrored = flips && rng.below(2) == 1;
  return crop;
}

}  // namespace shard::loading
