// Decodes a baseline JPEG straight to YCbCr planes, without libjpeg.
#include "formats/jpeg/baseline_scan.h"
#include "media/image/jpeg/fast_paths.h"
#include "media/image/jpeg/inverse_dct.h"

namespace shard::image {
namespace {

/// Transforms blocks in stream order, and writes each to its position in its plane.
class BlockWriter {
 public:
  BlockWriter(const jpeg::Structure& structure, std::span<const Size> at_least)
      : mcus_per_row_(jpeg::mcus_per_row(structure)) {
    const auto [max_horizontal, max_vertical] = jpeg::sampling_of(structure, 0);
    transforms_.reserve(at_least.size());  // the targets point into it
    for (std::size_t i = 0; i < at_least.size(); ++i) {
      const auto [horizontal, vertical] = jpeg::sampling_of(structure, i);
      const unsigned reduction = dct_reduction({structure.width * horizontal / max_horizontal,
                                                structure.height * vertical / max_vertical},
                                               at_least[i]);
      transforms_.emplace_back(structure.scans[0].components[i], reduction);
      planes.emplace_back(
          static_cast<double>(structure.width) * horizontal / (max_horizontal * reduction),
          static_cast<double>(structure.height) * vertical / (max_vertical * reduction));
    }
    for (const jpeg::BlockPosition& position : jpeg::blocks_of_mcu(structure)) {
      targets_.push_back(position.component < planes.size() ? target_of(structure, position)
                                                            : BlockTarget());
    }
  }

  void paint(std::span<const jpeg::DctBlock> blocks) {
    for (auto block = blocks.begin(); block != blocks.end();) {
      for (const BlockTarget& to : targets_) {
        if (to.transform != nullptr) {
          to.transform->apply(*block, to.first + (row_ * to.vertical) + (column_ * to.horizontal),
                              to.stride);
        }
        ++block;
      }
      if (++column_ < mcus_per_row_) continue;
      column_ = 0;
      ++row_;
    }
  }

  Planes planes;

 private:
  /// One of an MCU's blocks: its position in the first MCU, and the steps to the next MCUs.
  struct BlockTarget {
    const InverseDct* transform = nullptr;  ///< Null if its plane is not wanted.
    std::uint8_t* first = nullptr;
    std::size_t stride = 0;
    std::size_t horizontal = 0;
    std::size_t vertical = 0;
  };

  [[nodiscard]] BlockTarget target_of(const jpeg::Structure& structure,
                                      jpeg::BlockPosition position) const {
    const auto [horizontal, vertical] = jpeg::sampling_of(structure, position.component);
    const Plane& plane = planes[position.component];
    const InverseDct& transform = transforms_[position.component];
    const std::size_t side = transform.side();
    return {&transform, plane.row(position.row * side) + (position.column * side), plane.stride(),
            horizontal * side, vertical * side * plane.stride()};
  }

  std::vector<InverseDct> transforms_;
  std::vector<BlockTarget> targets_;
  std::size_t mcus_per_row_;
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

std::optional<Planes> read_baseline_planes(const jpeg::Structure& structure,
                                           std::span<const Size> at_least) {
  if (!jpeg::has_baseline_scan(structure)) return std::nullopt;
  BlockWriter writer(structure, at_least);
  if (!jpeg::read_coefficients(structure, [&](auto blocks) { writer.paint(blocks); }))
    return std::nullopt;
  return std::move(writer.planes);
}

}  // namespace shard::image
