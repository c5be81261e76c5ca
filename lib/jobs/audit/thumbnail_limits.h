#pragma once

#include <cstddef>

namespace shard {

/// What gets thumbnails: the first so many.
struct ThumbnailLimits {
  static constexpr std::size_t findings_per_code = 12;
  static constexpr std::size_t groups = 40;
  static constexpr std::size_t samples_per_group = 6;
};

}  // namespace shard
