// InverseDct: converts one JPEG component's coefficient blocks to samples, at full or reduced size.
#pragma once

#include "formats/jpeg/baseline.h"
#include "media/image/pixels.h"

namespace shard::image {

/// Each sample is the mean of `reduction` by `reduction` pixels. Samples are within one level of
/// libjpeg's, and the same on every CPU.
class InverseDct {
 public:
  /// `reduction` is 1, 2, 4 or 8.
  InverseDct(const jpeg::ScanComponent& component, unsigned reduction);

  [[nodiscard]] jpeg::Coefficients needs() const {
    return side_ == 1 ? jpeg::Coefficients::dc : jpeg::Coefficients::all;
  }

  /// Writes each block's samples at its position in `plane`.
  void apply(std::span<const jpeg::BlockHead> heads, std::span<const jpeg::DctBlock> blocks,
             const Plane& plane) const;

 private:
  alignas(32) std::array<float, jpeg::block_coefficients> factors_{};
  std::size_t side_;
};

}  // namespace shard::image
