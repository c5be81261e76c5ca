#include "media/image/jpeg/plane_decoder.h"

#include "formats/jpeg/baseline_scan.h"
#include "media/image/jpeg/inverse_dct.h"

namespace shard::image {
namespace {

/// Puts each block where it belongs, as they come.
class BlockPainter {
 public:
  BlockPainter(const jpeg::Structure& structure, std::span<const Size> at_least)
      : mcus_across_(jpeg::mcus_across(structure)) {
    const auto [most_across, most_down] = jpeg::sampling_of(structure, 0);
    transforms_.reserve(at_least.size());  // the targets point into it
    for (std::size_t i = 0; i < at_least.size(); ++i) {
      const auto [across, down] = jpeg::sampling_of(structure, i);
      const unsigned reduction = dct_reduction(
          {structure.width * across / most_across, structure.height * down / most_down},
          at_least[i]);
      transforms_.emplace_back(structure.scans[0].components[i], reduction);
      planes.emplace_back(static_cast<double>(structure.width) * across / (most_across * reduction),
                          static_cast<double>(structure.height) * down / (most_down * reduction));
    }
    for (const jpeg::BlockPlace& place : jpeg::blocks_of_mcu(structure)) {
      targets_.push_back(place.component < planes.size() ? target_of(structure, place) : Target());
    }
  }

  void paint(std::span<const jpeg::Block> blocks) {
    for (auto block = blocks.begin(); block != blocks.end();) {
      for (const Target& to : targets_) {
        if (to.transform != nullptr) {
          to.transform->apply(*block, to.first + (row_ * to.down) + (column_ * to.across),
                              to.stride);
        }
        ++block;
      }
      if (++column_ < mcus_across_) continue;
      column_ = 0;
      ++row_;
    }
  }

  Planes planes;

 private:
  /// One of an MCU's blocks: its place in the first MCU, and the steps to the next ones.
  struct Target {
    const InverseDct* transform = nullptr;  ///< Null if its plane is not wanted.
    std::uint8_t* first = nullptr;
    std::size_t stride = 0;
    std::size_t across = 0;
    std::size_t down = 0;
  };

  [[nodiscard]] Target target_of(const jpeg::Structure& structure, jpeg::BlockPlace place) const {
    const auto [across, down] = jpeg::sampling_of(structure, place.component);
    const Plane& plane = planes[place.component];
    const InverseDct& transform = transforms_[place.component];
    const std::size_t side = transform.side();
    return {&transform, plane.row(place.row * side) + (place.column * side), plane.stride(),
            across * side, down * side * plane.stride()};
  }

  std::vector<InverseDct> transforms_;
  std::vector<Target> targets_;
  std::size_t mcus_across_;
  std::size_t column_ = 0;
  std::size_t row_ = 0;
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

std::optional<Planes> read_plain_planes(const jpeg::Structure& structure,
                                        std::span<const Size> at_least) {
  if (!jpeg::has_baseline_scan(structure)) return std::nullopt;
  BlockPainter painter(structure, at_least);
  if (!jpeg::read_coefficients(structure, [&](auto blocks) { painter.paint(blocks); }))
    return std::nullopt;
  return std::move(painter.planes);
}

}  // namespace shard::image
