// InverseDct: converts one JPEG component's coefficient blocks to samples, at full or reduced size.
#pragma once

#include "formats/jpeg/baseline.h"

namespace shard::image {

/// Each sample is the mean of `reduction` by `reduction` pixels. Samples are within one level of
/// libjpeg's, and the same on every CPU.
class InverseDct {
 public:
  /// `reduction` is 1, 2, 4 or 8.
  InverseDct(const jpeg::ScanComponent& component, unsigned reduction);

  [[nodiscard]] std::size_t side() const { return side_; }

  /// Writes side() rows of side() samples.
  void apply(const jpeg::DctBlock& block, std::uint8_t* out, std::size_t stride) const;

 private:
  alignas(32) std::array<float, jpeg::block_coefficients> factors_{};
  std::size_t side_;
};

}  // namespace shard::image
