#include "loader/crop_policy.h"

#include <algorithm>
#include <cmath>

namespace shard::loading {
namespace {

using image::Box;

Box centre_of(double width, double height, const CropPolicy& framing) {
  const double shorter = std::min(width, height);
  const auto span = [&](double side, std::uint32_t wanted) {
    const double scaled = std::floor(framing.shorter_side * side / shorter);
    return std::pair(std::nearbyint((scaled - wanted) / 2) * side / scaled, wanted * side / scaled);
  };
  const auto [left, across] = span(width, framing.size.width);
  const auto [top, down] = span(height, framing.size.height);
  return {left, top, across, down};
}

Box random_part_of(double width, double height, const CropPolicy& framing, Rng& rng) {
  constexpr int attempts = 10;
  const auto [narrowest, widest] = framing.ratio;
  const auto anywhere = [&](double room) {
    return static_cast<double>(rng.below(static_cast<std::uint64_t>(room) + 1));
  };
  for (int attempt = 0; attempt < attempts; ++attempt) {
    const double area = width * height * rng.between(framing.scale.first, framing.scale.second);
    const double ratio = std::exp(rng.between(std::log(narrowest), std::log(widest)));
    const double across = std::nearbyint(std::sqrt(area * ratio));
    const double down = std::nearbyint(std::sqrt(area / ratio));
    if (across >= 1 && down >= 1 && across <= width && down <= height) {
      return {anywhere(width - across), anywhere(height - down), across, down};
    }
  }
  const double across = std::clamp(std::nearbyint(height * widest), 1.0, width);
  const double down = std::clamp(std::nearbyint(width / narrowest), 1.0, height);
  return {std::floor((width - across) / 2), std::floor((height - down) / 2), across, down};
}

}  // namespace

image::CropSpec CropPolicy::choose(image::Size picture, Rng rng) const {
  const double width = picture.width;
  const double height = picture.height;
  image::CropSpec view{{0, 0, width, height}, size};
  if (kind == Kind::centre) view.box = centre_of(width, height, *this);
  if (kind == Kind::random) view.box = random_part_of(width, height, *this, rng);
  view.mirrored = flips && rng.below(2) == 1;
  return view;
}

}  // namespace shard::loading
