// Records seek points while validating a scan, and checks their bounds before they are used.
#include "formats/jpeg/seek_points.h"

#include <algorithm>

#include "formats/jpeg/dc_reader.h"

namespace shard::jpeg {
namespace {

/// The position in bits as a u32, and three DC values.
constexpr std::size_t point_bytes = 10;
constexpr std::size_t max_scan_bytes = std::size_t{1} << 29;
constexpr std::size_t max_mcu_rows = 65536 / 8;
/// Random crops to 224 pixels gained 9% on photographs of 110 kB, and 25% on those of 4 MB.
constexpr std::uint64_t min_file_bytes = 512 << 10;

/// Counts in bytes, which vectorises eight times as well as std::count() does.
SHARD_KERNEL std::size_t count_ff(std::string_view bytes) {
  constexpr std::size_t run = 224;
  std::size_t total = 0;
  for (; bytes.size() >= run; bytes.remove_prefix(run)) {
    std::uint8_t count = 0;
    for (std::size_t i = 0; i < run; ++i)
      count = static_cast<std::uint8_t>(count + (bytes[i] == '\xff' ? 1 : 0));
    total += count;
  }
  return total + static_cast<std::size_t>(std::ranges::count(bytes, '\xff'));
}

/// Sets the position of each row that starts among the found MCUs.
void note_positions(const FoundMcus& found, std::size_t row_blocks, std::size_t first_block,
                    SeekPoints& points) {
  std::string_view before = found.data;
  std::size_t offset = found.scan_end;
  // Backwards from the end, whose offset is known. Each FF has a stuffed zero in the scan.
  for (std::size_t row = divide_up(first_block + found.starts.size(), row_blocks);
       row-- > divide_up(first_block, row_blocks);) {
    const std::uint32_t start = found.starts[(row * row_blocks) - first_block];
    const std::string_view passed = before.substr(start / 8);
    before.remove_suffix(passed.size());
    offset -= passed.size() + dispatch<count_ff>(passed);
    points[row].byte = offset;
    points[row].bit = start % 8;
  }
}

}  // namespace

std::size_t max_seek_points_bytes(std::uint64_t file_bytes) {
  if (file_bytes < min_file_bytes) return 0;
  return std::min<std::uint64_t>(file_bytes / 128, max_mcu_rows * point_bytes);
}

std::optional<std::string> record_seek_points(const Structure& structure, std::size_t max_bytes) {
  SymbolTables tables;
  if (!has_baseline_scan(structure) || mcu_rows(structure) * point_bytes > max_bytes ||
      structure.scans[0].restart_interval > 0 || structure.scans[0].data.size() >= max_scan_bytes ||
      !tables.build(structure)) {
    return std::nullopt;
  }
  const std::size_t mcu_blocks = tables.entries().size();
  const std::size_t row_blocks = mcus_per_row(structure) * mcu_blocks;
  const std::size_t components = structure.components.size();
  SeekPoints points(mcu_rows(structure));
  DcReader dc_reader(tables, 0);
  const auto note = [&](const FoundMcus& found) {
    const std::size_t first = found.first * mcu_blocks;
    note_positions(found, row_blocks, first, points);
    const std::span dc = dc_reader.read(found);
    // A row ends with the last block of each component.
    for (std::size_t row = (first / row_blocks) + 1;
         row < points.size() && row * row_blocks <= first + dc.size(); ++row) {
      std::ranges::copy(dc.first((row * row_blocks) - first).last(components),
                        points[row].dc.begin());
    }
  };
  if (!find_blocks(structure, 0, mcus_per_row(structure) * points.size(), note))
    return std::nullopt;

  std::string encoded;
  for (const SeekPoint& point : points) {
    put(encoded, static_cast<std::uint32_t>((8 * point.byte) + point.bit));
    for (const std::int16_t dc : point.dc) put(encoded, static_cast<std::uint16_t>(dc));
  }
  return encoded;
}

SeekPoints parse_seek_points(const Structure& structure, std::string_view encoded) {
  const Scan& scan = structure.scans[0];
  if (encoded.size() != mcu_rows(structure) * point_bytes || scan.restart_interval > 0) return {};
  SeekPoints points(mcu_rows(structure));
  ByteReader reader(encoded);
  std::size_t previous = 0;
  for (SeekPoint& point : points) {
    const auto position = reader.get<std::uint32_t>();
    if (position < previous || position / 8 >= scan.data.size()) return {};
    previous = position;
    point = {position / 8, position % 8};
    for (std::int16_t& dc : point.dc) dc = static_cast<std::int16_t>(reader.get<std::uint16_t>());
  }
  return points;
}

}  // namespace shard::jpeg
