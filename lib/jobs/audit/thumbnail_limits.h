// ThumbnailLimits: how many findings, groups and samples get thumbnails in the HTML report.
#pragma once

#include <cstddef>

namespace shard {

struct ThumbnailLimits {
  static constexpr std::size_t findings_per_code = 12;
  static constexpr std::size_t groups = 40;
  static constexpr std::size_t samples_per_group = 6;
};

}  // namespace shard
