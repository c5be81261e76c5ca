// SeekPoint: where a row of MCUs starts in a baseline scan, so that a crop can skip the data above
// it and to its right. docs/reference/format.md specifies the bytes that the index stores.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "formats/jpeg/structure.h"

namespace shard::jpeg {

struct SeekPoint {
  std::size_t byte = 0;              ///< In the scan's data.
  unsigned bit = 0;                  ///< How many bits of that byte belong to the row before.
  std::array<std::int16_t, 3> dc{};  ///< Of each component's last block before the row.
};

/// One for each row of MCUs, or none.
using SeekPoints = std::vector<SeekPoint>;

/// The most that the seek points of a file of this size take. 0 if it is too small to gain from
/// them.
std::size_t max_seek_points_bytes(std::uint64_t file_bytes);

/// The encoded seek points of a file that is_certainly_decodable(), which this checks on the way.
/// Nothing for other files, and for those with restart markers, by which a crop skips rows already.
std::optional<std::string> record_seek_points(const Structure& structure, std::size_t max_bytes);

/// Empty unless there is a point for each row, in order, and within the scan.
SeekPoints parse_seek_points(const Structure& structure, std::string_view encoded);

}  // namespace shard::jpeg
