// find_blocks(): finds the bit at which each block of a baseline scan starts, and so validates it.
// 5.7 times as fast as libjpeg-turbo 2.1 at 1/8 scale, on 200 ImageNet photographs.
#pragma once

#include <functional>
#include <span>

#include "formats/jpeg/baseline.h"
#include "formats/jpeg/baseline_scan.h"
#include "formats/jpeg/seek_points.h"

namespace shard::jpeg {

/// Consecutive whole MCUs, all of whose codes are valid.
struct FoundMcus {
  std::uint64_t first = 0;   ///< The number of the first.
  std::string_view data;     ///< Without stuffed bytes. Padding for bits_at() follows it.
  std::size_t scan_end = 0;  ///< The offset in the scan's data at which `data` ends.
  /// For each block, a bit position in `data`. The receiver may overwrite them.
  std::span<std::uint32_t> starts;
};

using McuSink = std::function<void(const FoundMcus&)>;

/// Passes at least the MCUs from `begin` to `end` to `take`, in order, starting where a restart
/// interval does. Returns false, perhaps after some calls, if libjpeg might find them damaged. The
/// file must satisfy has_baseline_scan().
bool find_blocks(const Structure& structure, std::uint64_t begin, std::uint64_t end,
                 const McuSink& take);

/// The same for only the rows of `area`, each from its seek point to the area's right edge. The
/// MCUs are numbered as if the image ended at that edge.
bool find_blocks_in_rows(const Structure& structure, const SeekPoints& points, const McuArea& area,
                         const McuSink& take);

}  // namespace shard::jpeg
