// find_blocks(): finds the bit at which each block of a baseline scan starts, and so validates it.
#pragma once

#include <functional>
#include <span>

#include "formats/jpeg/baseline_scan.h"

namespace shard::jpeg {

/// Consecutive whole MCUs, all of whose codes are valid.
struct FoundMcus {
  std::uint64_t first = 0;  ///< The number of the first in the scan.
  const char* data;         ///< Without stuffed bytes, and padded for bits_at().
  /// For each block, a bit position in `data`. The receiver may overwrite them.
  std::span<std::uint32_t> starts;
};

/// Passes at least the MCUs from `begin` to `end` to `take`, in order, starting where a restart
/// interval does. Returns false, perhaps after some calls, if libjpeg might find them damaged. The
/// file must satisfy has_baseline_scan().
bool find_blocks(const Structure& structure, std::uint64_t begin, std::uint64_t end,
                 const std::function<void(const FoundMcus&)>& take);

}  // namespace shard::jpeg
