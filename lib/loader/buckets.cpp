// Lists bucket sizes as NovelAI and kohya's trainer do, and sorts images into them.
#include "loader/buckets.h"

#include <map>

#include "base/message.h"

namespace shard::loading {
namespace {

constexpr std::size_t max_buckets = 1024;
constexpr std::uint64_t max_bucket_side = 16384;

/// Width over height. A sample without an image counts as square, and fails when it is decoded.
template <class AnySize>
double aspect_of(AnySize size) {
  return size.height == 0 ? 1 : static_cast<double>(size.width) / size.height;
}

}  // namespace

std::vector<image::Size> bucket_sizes(std::uint32_t side, std::uint32_t step, double max_ratio) {
  if (step == 0) {
    step = 64;
    while (step > 1 && (side % step != 0 || side < 4 * step)) step /= 2;
  }
  require_usage(side > 0 && side % step == 0,
                "the buckets' size must be a multiple of step, but {} is not a multiple of {}",
                side, step);
  require_usage(max_ratio >= 1, "max_ratio must be at least 1, not {}", max_ratio);
  std::map<double, image::Size> by_aspect;
  const auto add = [&](image::Size size) {
    image::Size& known = by_aspect[aspect_of(size)];
    if (size.pixels() > known.pixels()) known = size;
  };
  for (std::uint32_t longer = side; longer <= max_bucket_side; longer += step) {
    const auto shorter =
        static_cast<std::uint32_t>(std::uint64_t{side} * side / longer / step * step);
    if (shorter == 0 || longer > max_ratio * shorter) break;
    add({longer, shorter});
    add({shorter, longer});
  }
  require_usage(!by_aspect.empty(), "the buckets' size must be at most {}", max_bucket_side);
  require_usage(by_aspect.size() <= max_buckets,
                "these settings give {} buckets, but at most {} are allowed. Raise step, or lower "
                "max_ratio",
                by_aspect.size(), max_buckets);
  std::vector<image::Size> sizes;
  sizes.reserve(by_aspect.size());
  for (const auto& [aspect, size] : by_aspect) sizes.push_back(size);
  return sizes;
}

BucketTable assign_buckets(const DatasetList& datasets, std::span<const image::Size> sizes,
                           const ImageChoice& choice) {
  // Neighbours meet at their geometric mean. Squares are compared, as all CPUs round them alike.
  std::vector<double> borders;
  for (std::size_t i = 1; i < sizes.size(); ++i)
    borders.push_back(aspect_of(sizes[i - 1]) * aspect_of(sizes[i]));
  BucketTable table{.buckets = sizes.size()};
  table.of_sample.reserve(datasets.samples());
  for (const std::shared_ptr<const Catalog>& catalog : datasets.catalogs()) {
    const RecordedSizes recorded = recorded_image_sizes(*catalog, choice);
    if (recorded.why_unrecorded) throw Error(*recorded.why_unrecorded);
    for (const ImageSize size : recorded.sizes) {
      const auto border = std::ranges::lower_bound(borders, aspect_of(size) * aspect_of(size));
      table.of_sample.push_back(static_cast<std::uint16_t>(border - borders.begin()));
    }
  }
  return table;
}

}  // namespace shard::loading
