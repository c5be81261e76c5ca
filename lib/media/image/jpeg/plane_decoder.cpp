// Decodes a baseline JPEG, or the part that a crop needs, to YCbCr planes without libjpeg.
// On 200 ImageNet photographs, the planes for resizing to 256 pixels come 1.7 times as fast as from
// libjpeg-turbo 2.1, and random crops 2.0 times as fast. On 12 megapixels: 4.6 and 3.6 times.
#include "formats/jpeg/baseline_scan.h"
#include "media/image/jpeg/fast_paths.h"
#include "media/image/jpeg/inverse_dct.h"

namespace shard::image {
namespace {

/// How many of the image's pixels one sample of a component covers, horizontally and vertically.
Size subsampling_of(const jpeg::Structure& structure, std::size_t component) {
  const auto [max_horizontal, max_vertical] = jpeg::sampling_of(structure, 0);
  const auto [horizontal, vertical] = jpeg::sampling_of(structure, component);
  return {max_horizontal / horizontal, max_vertical / vertical};
}

/// Decodes a rectangle of MCUs into one plane for each component that is added.
class AreaDecoder {
 public:
  /// The area is the smallest that covers `box`.
  AreaDecoder(const jpeg::Structure& structure, const Box& box) : structure_(structure), box_(box) {
    const auto [horizontal, vertical] = jpeg::sampling_of(structure, 0);
    const Size mcu{8 * horizontal, 8 * vertical};
    const auto [left, columns] =
        covered_pixels(box.left / mcu.width, box.width / mcu.width,
                       static_cast<std::uint32_t>(jpeg::mcus_per_row(structure)));
    const auto [top, rows] = covered_pixels(box.top / mcu.height, box.height / mcu.height,
                                            static_cast<std::uint32_t>(jpeg::mcu_rows(structure)));
    area_ = {left, top, columns, rows};
    pixels_ = {std::min(columns * mcu.width, structure.width - (left * mcu.width)),
               std::min(rows * mcu.height, structure.height - (top * mcu.height))};
    box_.left -= left * mcu.width;
    box_.top -= top * mcu.height;
  }

  /// Adds the next component, reduced as far as leaves the box `at_least` this many samples.
  /// Returns the box within its plane.
  Box add_plane(Size at_least) {
    const std::size_t component = planes_.size();
    const Size subsampling = subsampling_of(structure_, component);
    const unsigned reduction =
        dct_reduction({static_cast<std::uint32_t>(box_.width) / subsampling.width,
                       static_cast<std::uint32_t>(box_.height) / subsampling.height},
                      at_least);
    const double across = subsampling.width * reduction;
    const double down = subsampling.height * reduction;
    wanted_.at(component) =
        transforms_.emplace_back(structure_.scans[0].components[component], reduction).needs();
    planes_.emplace_back(pixels_.width / across, pixels_.height / down);
    return {box_.left / across, box_.top / down, box_.width / across, box_.height / down};
  }

  std::optional<Planes> decode(std::string_view seek_points = {}) {
    const auto take = [&](std::size_t component, auto heads, auto blocks) {
      transforms_[component].apply(heads, blocks, planes_[component]);
    };
    if (!jpeg::read_coefficients(structure_, area_, wanted_, take, seek_points))
      return std::nullopt;
    return std::move(planes_);
  }

 private:
  const jpeg::Structure& structure_;
  Box box_;  ///< Within the area.
  jpeg::McuArea area_;
  Size pixels_;  ///< Of the image, in the area.
  std::array<jpeg::Coefficients, 3> wanted_{};
  std::vector<InverseDct> transforms_;
  Planes planes_;
};

}  // namespace

unsigned dct_reduction(Size size, Size at_least) {
  unsigned factor = 8;
  while (factor > 1 &&
         (size.width / factor < at_least.width || size.height / factor < at_least.height)) {
    factor /= 2;
  }
  return factor;
}

std::optional<Planes> read_baseline_planes(const jpeg::Structure& structure,
                                           std::span<const Size> at_least) {
  if (!jpeg::has_baseline_scan(structure)) return std::nullopt;
  AreaDecoder decoder(structure, {0, 0, static_cast<double>(structure.width),
                                  static_cast<double>(structure.height)});
  for (const Size size : at_least) decoder.add_plane(size);
  return decoder.decode();
}

std::optional<DecodedCrop> read_baseline_crop(const jpeg::Structure& structure,
                                              const CropSpec& crop) {
  if (!jpeg::has_baseline_scan(structure)) return std::nullopt;
  AreaDecoder decoder(structure, crop.box);
  DecodedCrop decoded{.is_ycbcr = true};
  for (std::size_t i = 0; i < structure.components.size(); ++i)
    decoded.boxes.at(i) = decoder.add_plane(crop.size);
  std::optional<Planes> planes = decoder.decode(crop.seek_points);
  if (!planes) return std::nullopt;
  decoded.planes = std::move(*planes);
  return decoded;
}

}  // namespace shard::image
