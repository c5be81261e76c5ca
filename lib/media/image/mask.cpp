// Takes a mask's values from pixels, and crops them by nearest neighbour.
#include "media/image/mask.h"

#include <algorithm>

#include "formats/common/cpu_dispatch.h"
#include "media/image/decoder.h"

namespace shard::image {
namespace {

void require_opaque_gray(bool is_gray, bool is_opaque) {
  if (!is_gray) throw BadImage(IssueCode::unchecked, "in colour");
  // Some drawing programs keep the mask in the alpha channel.
  if (!is_opaque) throw BadImage(IssueCode::unchecked, "partly transparent");
}

/// Returns the bits in which any pixel differs from an opaque grey.
SHARD_KERNEL std::uint32_t copy_gray_levels(const Rgba* __restrict pixels, std::size_t width,
                                            std::uint16_t* __restrict out) {
  std::uint32_t differences = 0;
  for (std::size_t x = 0; x < width; ++x) {
    const auto pixel = load<std::uint32_t>(&pixels[x]);
    differences |= ((pixel ^ (pixel >> 8)) & 0xFFFF) | (~pixel & 0xFF000000);
    out[x] = static_cast<std::uint16_t>(pixel & 0xFF);
  }
  return differences;
}

SHARD_KERNEL std::uint16_t largest_value(std::span<const std::uint16_t> values) {
  std::uint16_t largest = 0;
  for (const std::uint16_t value : values) largest = std::max(largest, value);
  return largest;
}

/// One direction of a crop, in the image's pixels.
struct MaskAxis {
  double begin;
  double extent;
  std::uint32_t image_side;
  std::uint32_t outputs;
};

/// The mask's column or row under the centre of each output. A centre often lies exactly between
/// two, and then the rounding errors of Pillow's running sum decide, so this keeps the same sum.
std::vector<std::uint32_t> nearest_samples(const MaskAxis& axis, std::uint32_t side,
                                           bool follows_scaling) {
  const double scale = static_cast<double>(side) / axis.image_side;
  const double begin = axis.begin * scale;
  double step = axis.extent * scale / axis.outputs;
  double origin = std::floor(begin);
  double centre = begin - origin + (step / 2);
  const auto is_whole = [](double value) { return std::abs(value - std::round(value)) < 1e-6; };
  if (follows_scaling && is_whole(side / step) && is_whole(begin / step)) {
    // torchvision resizes the whole mask, so its sum starts at the edge.
    step = side / std::round(side / step);
    origin = 0;
    centre = step / 2;
    for (auto skipped = std::llround(begin / step); skipped > 0; --skipped) centre += step;
  }
  std::vector<std::uint32_t> samples(axis.outputs);
  for (std::uint32_t& sample : samples) {
    sample = static_cast<std::uint32_t>(std::clamp(origin + std::floor(centre), 0.0, side - 1.0));
    centre += step;
  }
  return samples;
}

template <class Value>
void pick_values(const std::uint16_t* row, std::span<const std::uint32_t> columns, std::byte* out) {
  for (const std::uint32_t column : columns) {
    const auto value = static_cast<Value>(row[column]);
    std::memcpy(out, &value, sizeof value);
    out += sizeof value;
  }
}

}  // namespace

void Mask::set_row(std::size_t y, const Rgba* pixels, bool has_alpha) {
  const std::uint32_t differences = dispatch<copy_gray_levels>(pixels, size.width, row(y));
  require_opaque_gray((differences & 0xFFFF) == 0, !has_alpha || differences >> 24 == 0);
}

std::uint16_t Mask::largest() const { return dispatch<largest_value>(values); }

bool Mask::has_aspect_of(Size image) const {
  const std::uint64_t wide = std::uint64_t{size.width} * image.height;
  const std::uint64_t tall = std::uint64_t{size.height} * image.width;
  return std::max(wide, tall) - std::min(wide, tall) <= std::max(size.longer(), image.longer());
}

void Mask::write_crop(Size image, const CropSpec& crop, std::span<std::byte> out) const {
  const Box& box = crop.box;
  std::vector<std::uint32_t> columns = nearest_samples(
      {box.left, box.width, image.width, crop.size.width}, size.width, crop.uses_surroundings);
  const std::vector<std::uint32_t> rows = nearest_samples(
      {box.top, box.height, image.height, crop.size.height}, size.height, crop.uses_surroundings);
  if (crop.mirrored) std::ranges::reverse(columns);
  const std::size_t row_bytes = out.size() / rows.size();
  const auto pick =
      row_bytes == columns.size() ? pick_values<std::uint8_t> : pick_values<std::uint16_t>;
  for (std::size_t y = 0; y < rows.size(); ++y)
    pick(&values[std::size_t{rows[y]} * size.width], columns, &out[y * row_bytes]);
}

std::uint32_t mask_value(std::span<const std::uint32_t> samples, std::uint32_t opaque) {
  require_opaque_gray(samples.size() < 3 || (samples[0] == samples[1] && samples[1] == samples[2]),
                      samples.size() % 2 == 1 || samples.back() == opaque);
  return samples[0];
}

}  // namespace shard::image
