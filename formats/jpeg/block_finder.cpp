// Unstuffs a scan a chunk at a time, and checks that its restart intervals have their MCUs.
#include "formats/jpeg/block_finder.h"

#include <algorithm>

#include "formats/jpeg/interval_walker.h"

namespace shard::jpeg {
namespace {

/// A chunk stays in the L2 cache.
constexpr std::size_t max_chunk_bytes = 128 << 10;
/// A plain image has many blocks in few bytes, and their starts should stay in that cache too.
constexpr std::size_t usual_chunk_blocks = 16 << 10;
constexpr std::size_t max_chunk_intervals = 40 * IntervalWalker::max_walks;
constexpr std::size_t max_mcu_bytes = max_mcu_blocks * max_block_bytes;

class BlockFinder {
 public:
  BlockFinder(const Structure& structure, IntervalWalker& walker)
      : walker_(walker),
        scan_(structure.scans[0]),
        rest_(scan_.data),
        mcus_(mcus_per_row(structure) * mcu_rows(structure)),
        interval_mcus_(scan_.restart_interval > 0 ? scan_.restart_interval : mcus_),
        chunk_limit_(std::clamp<std::size_t>(
            rest_.size() * usual_chunk_blocks / (mcus_ * blocks_of_mcu(structure).size()),
            IntervalWalker::max_walks * IntervalWalker::min_piece_bytes, max_chunk_bytes)),
        data_(std::make_unique_for_overwrite<char[]>(
            std::min(rest_.size(), chunk_limit_) + max_mcu_bytes + IntervalWalker::padding_bytes)) {
  }

  bool find(std::uint64_t begin, std::uint64_t end, const McuSink& take) {
    if (!skip_intervals(begin / interval_mcus_)) return false;
    while (next_mcu_ < end || (end == mcus_ && !is_at_end_)) {
      const std::uint64_t first = next_mcu_;
      if (is_at_end_ || !read_chunk(end) || !walker_.walk(data_.get(), intervals_) || !count_mcus())
        return false;
      take(
          {first, {data_.get(), chunk_bytes_}, scan_.data.size() - rest_.size(), walker_.starts()});
    }
    return !is_at_end_ || next_mcu_ == mcus_;
  }

 private:
  bool start_next_interval() {
    return take_restart_marker(rest_, restarts_) && ++restarts_ * interval_mcus_ < mcus_;
  }

  bool skip_intervals(std::uint64_t count) {
    for (; count > 0; --count) {
      while (!rest_.empty() && !is_at_marker(rest_)) unstuff(rest_, data_.get(), chunk_limit_);
      if (!start_next_interval()) return false;
      next_mcu_ += interval_mcus_;
    }
    return true;
  }

  /// Reads about as much as the MCUs up to `end` need, after what the last chunk left unfinished.
  bool read_chunk(std::uint64_t end) {
    const std::size_t likely_bytes =
        end == mcus_ ? rest_.size() : rest_.size() * (end - next_mcu_) / (mcus_ - next_mcu_);
    std::size_t size = chunk_bytes_ - (unfinished_bit_ / 8);
    if (size > max_mcu_bytes) return false;
    std::memmove(data_.get(), data_.get() + (unfinished_bit_ / 8), size);
    const std::size_t limit =
        size + std::min(likely_bytes + (2 * IntervalWalker::min_piece_bytes), chunk_limit_);

    intervals_.clear();
    std::size_t begin = unfinished_bit_ % 8;
    std::uint64_t mcu = next_mcu_;
    do {
      size += unstuff(rest_, data_.get() + size, limit - size);
      const std::uint64_t end_mcu = std::min((restarts_ + 1) * interval_mcus_, mcus_);
      intervals_.push_back(
          {static_cast<std::uint32_t>(begin), static_cast<std::uint32_t>(8 * size), end_mcu - mcu});
      is_at_end_ = rest_.empty();
      is_cut_ = !is_at_end_ && !is_at_marker(rest_);
      if (!is_at_end_ && !is_cut_ && !start_next_interval()) return false;
      begin = 8 * size;
      mcu = end_mcu;
    } while (!is_at_end_ && size < limit && intervals_.size() < max_chunk_intervals);
    std::memset(data_.get() + size, 0, IntervalWalker::padding_bytes);
    chunk_bytes_ = size;
    return true;
  }

  /// Returns whether each interval ends with its last MCU, but for the padding of the last byte.
  bool count_mcus() {
    for (const CodedInterval& interval : intervals_) {
      const bool goes_on = is_cut_ && &interval == &intervals_.back();
      const bool has_all = interval.found_mcus == interval.wanted_mcus;
      if (has_all ? interval.end - interval.found_end >= 8 : !goes_on) return false;
      next_mcu_ += interval.found_mcus;
      unfinished_bit_ = goes_on ? interval.found_end : interval.end;
    }
    return true;
  }

  IntervalWalker& walker_;
  const Scan& scan_;
  std::string_view rest_;
  std::uint64_t mcus_;
  std::uint64_t interval_mcus_;
  std::uint64_t next_mcu_ = 0;
  std::uint64_t restarts_ = 0;
  bool is_at_end_ = false;

  std::size_t chunk_limit_;
  std::unique_ptr<char[]> data_;
  std::size_t chunk_bytes_ = 0;
  std::vector<CodedInterval> intervals_;
  bool is_cut_ = false;             ///< The last interval goes on in the next chunk.
  std::size_t unfinished_bit_ = 0;  ///< Where the first MCU begins that is not whole in the chunk.
};

}  // namespace

bool find_blocks(const Structure& structure, std::uint64_t begin, std::uint64_t end,
                 const McuSink& take) {
  const auto walker = std::make_unique_for_overwrite<IntervalWalker>();
  return walker->build(structure) && BlockFinder(structure, *walker).find(begin, end, take);
}

bool find_blocks_in_rows(const Structure& structure, const SeekPoints& points, const McuArea& area,
                         const McuSink& take) {
  const auto walker = std::make_unique_for_overwrite<IntervalWalker>();
  if (!walker->build(structure)) return false;
  const std::string_view scan = structure.scans[0].data;
  const std::uint64_t row_mcus = area.left + area.columns;
  const auto is_whole = [](const CodedInterval& row) { return row.found_mcus == row.wanted_mcus; };
  std::string data;
  std::vector<CodedInterval> rows;
  std::size_t size = 0;
  for (std::uint64_t row = area.top, end_row = area.top + area.rows; row < end_row; ++row) {
    // The last byte is shared with the next row, and may be an FF with its zero.
    const std::size_t end = row + 1 < points.size() ? points[row + 1].byte + 2 : scan.size();
    std::string_view rest = scan.substr(0, end).substr(points[row].byte);
    const std::size_t limit = std::min<std::size_t>(rest.size(), (row_mcus * max_mcu_bytes) + 1);
    data.resize(std::max(data.size(), size + limit + IntervalWalker::padding_bytes));
    const std::size_t bytes = unstuff(rest, &data[size], limit);
    if (bytes == 0) return false;
    rows.push_back({static_cast<std::uint32_t>((8 * size) + points[row].bit),
                    static_cast<std::uint32_t>(8 * (size + bytes)), row_mcus});
    size += bytes;

    const bool is_full = rows.size() % IntervalWalker::max_walks == 0 &&
                         (size >= max_chunk_bytes / 2 || rows.size() >= max_chunk_intervals);
    if (!is_full && row + 1 < end_row) continue;
    std::memset(&data[size], 0, IntervalWalker::padding_bytes);
    if (!walker->walk(data.data(), rows) || !std::ranges::all_of(rows, is_whole)) return false;
    take({(row + 1 - rows.size()) * row_mcus, {data.data(), size}, 0, walker->starts()});
    rows.clear();
    size = 0;
  }
  return true;
}

bool is_certainly_decodable(const Structure& structure) {
  return has_baseline_scan(structure) &&
         find_blocks(structure, 0, mcus_per_row(structure) * mcu_rows(structure), [](auto&) {});
}

}  // namespace shard::jpeg
