// Walks several pieces of a scan at once, since one walk mostly waits for its table look-ups.
//
// Only a restart interval's first piece is known to start at a block. The others guess that they
// do. Huffman codes synchronise by themselves, so a wrong walk soon meets the right one, and is
// right from there on. Nothing is taken from a piece before the walk that comes from the interval's
// start has reached the same bit in the same state. So a bad guess costs only time.
#include "formats/jpeg/block_finder.h"

#include <algorithm>

#include "formats/jpeg/baseline.h"
#include "formats/jpeg/skip_tables.h"

namespace shard::jpeg {
namespace {

constexpr std::size_t max_walks = 6;
constexpr unsigned steps_per_load = 3;
static_assert(((steps_per_load - 1) * SkipTables::max_step_bits) + SkipTables::max_index_bits <=
              loaded_bits);
/// How many loads each walk makes before we look whether it has passed the end of its piece.
constexpr unsigned loads_per_check = 8;
constexpr std::size_t max_overshoot_blocks = std::size_t{steps_per_load} * loads_per_check;

/// The scan is unstuffed and walked a chunk at a time, which stays in the L2 cache.
constexpr std::size_t max_chunk_bytes = 128 << 10;
constexpr std::size_t max_chunk_intervals = 256;
/// Several times the distance in which two walks meet.
constexpr std::size_t min_piece_bytes = 1024;
constexpr std::size_t max_mcu_bytes = max_mcu_blocks * max_block_bytes;

/// Set in the start of a block that has an invalid code, or too many coefficients.
constexpr std::uint32_t invalid_flag = 1U << 31;

/// A range of bits, and the starts of the blocks that a walk from its first bit has found.
struct Piece {
  std::uint32_t begin = 0;
  std::uint32_t end = 0;
  std::span<std::uint32_t> starts;  ///< Before the walk, the room for them.
};

struct Walk {
  std::uint32_t bit;
  std::uint32_t noted;  ///< The index at which the next block's start will be noted.
  std::uint32_t state;
};

/// The step that a table has no entry for. The walk has been standing still since it met it.
[[gnu::noinline]] void take_slow_step(const SkipTables& tables, const char* data,
                                      std::uint32_t* starts, Walk& walk) {
  bool is_invalid = false;
  const SkipStep step = tables.slow_step(walk.state, bits_at(data, walk.bit), is_invalid);
  if (is_invalid) starts[walk.noted - 1] |= invalid_flag;
  walk.bit += step.bits;
  walk.state += step.coefficients;
}

/// Notes the block that the last step has begun, if any, and takes a step. Returns its bits.
SHARD_KERNEL unsigned take_step(const SkipStates& states, std::uint32_t* starts, Walk& walk,
                                std::uint64_t& window) {
  starts[walk.noted] = walk.bit;
  walk.noted += states.new_blocks[walk.state];
  const SkipStep& step = states.steps[walk.state][window >> states.shift[walk.state]];
  const unsigned bits = step.bits;
  walk.state = states.origin[walk.state] + step.coefficients;
  walk.bit += bits;
  window <<= bits;
  return bits;
}

/// Alternates between the walks, as a CPU looks too few instructions ahead to do that itself.
template <std::size_t count>
SHARD_KERNEL void take_steps(const SkipTables& tables, const char* data, std::uint32_t* starts,
                             Walk* stored) {
  std::array<Walk, count> walks;
  std::array<std::uint64_t, count> windows;
#pragma GCC unroll 8
  for (std::size_t i = 0; i < count; ++i) {
    walks[i] = stored[i];
    windows[i] = bits_at(data, walks[i].bit);
  }
#pragma GCC unroll 8
  for (unsigned step = 1; step < steps_per_load; ++step) {
#pragma GCC unroll 8
    for (std::size_t i = 0; i < count; ++i)
      take_step(tables.states(), starts, walks[i], windows[i]);
  }
#pragma GCC unroll 8
  for (std::size_t i = 0; i < count; ++i) {
    const unsigned bits = take_step(tables.states(), starts, walks[i], windows[i]);
    stored[i] = walks[i];
    if (bits == 0) [[unlikely]]
      take_slow_step(tables, data, starts, stored[i]);
  }
}

SHARD_KERNEL void walk_pieces(const SkipTables& tables, const char* data, std::uint32_t* starts,
                              std::span<Piece> pieces) {
  std::array<Walk, max_walks> walks;
  std::array<Piece*, max_walks> piece_of;
  std::size_t active = 0;
  for (auto next = pieces.begin(); active > 0 || next != pieces.end();) {
    for (; active < max_walks && next != pieces.end(); ++active, ++next) {
      next->starts[0] = next->begin;
      walks[active] = {next->begin, static_cast<std::uint32_t>(&next->starts[1] - starts), 0};
      piece_of[active] = &*next;
    }
    for (unsigned load = 0; load < loads_per_check; ++load) {
      std::size_t i = 0;
      for (; i + 2 <= active; i += 2) take_steps<2>(tables, data, starts, &walks[i]);
      if (i < active) take_steps<1>(tables, data, starts, &walks[i]);
    }
    for (std::size_t i = active; i-- > 0;) {
      Piece& piece = *piece_of[i];
      const auto found = static_cast<std::size_t>(&starts[walks[i].noted] - piece.starts.data());
      if (walks[i].bit <= piece.end && found + max_overshoot_blocks < piece.starts.size()) continue;
      piece.starts = piece.starts.first(found);
      walks[i] = walks[--active];
      piece_of[i] = piece_of[active];
    }
  }
}

/// Returns the bit after the block that begins at `start`, and sets invalid_flag there if need be.
SHARD_KERNEL std::uint32_t walk_block(const SkipTables& tables, const char* data, std::size_t block,
                                      std::uint32_t& start) {
  std::array<std::uint32_t, 2> starts{start};
  Walk walk{start, 1, tables.start_of(block)};
  do {
    std::uint64_t window = bits_at(data, walk.bit);
    if (take_step(tables.states(), starts.data(), walk, window) == 0)
      take_slow_step(tables, data, starts.data(), walk);
  } while (tables.states().new_blocks[walk.state] == 0);
  start = starts[0];
  return walk.bit;
}

class BlockFinder {
 public:
  BlockFinder(const Structure& structure, const SkipTables& tables)
      : tables_(tables),
        rest_(structure.scans[0].data),
        mcu_blocks_(blocks_of_mcu(structure).size()),
        mcus_(mcus_per_row(structure) * mcu_rows(structure)),
        interval_mcus_(structure.scans[0].restart_interval > 0 ? structure.scans[0].restart_interval
                                                               : mcus_),
        data_(std::make_unique_for_overwrite<char[]>(std::min(rest_.size(), max_chunk_bytes) +
                                                     max_mcu_bytes + padding_bytes)) {}

  bool find(std::uint64_t begin, std::uint64_t end,
            const std::function<void(const FoundMcus&)>& take) {
    if (!skip_intervals(begin / interval_mcus_)) return false;
    while (next_mcu_ < end || (end == mcus_ && !is_at_end_)) {
      const std::uint64_t first = next_mcu_;
      if (is_at_end_ || !read_chunk(end)) return false;
      divide_chunk();
      dispatch<walk_pieces>(tables_, data_.get(), guessed_.get(), pieces_);
      if (!join_pieces()) return false;
      if (!starts_.empty()) take({first, data_.get(), starts_});
    }
    return !is_at_end_ || next_mcu_ == mcus_;
  }

 private:
  /// The part of a restart interval that is in the chunk.
  struct Interval {
    std::uint32_t begin;
    std::uint32_t end;
    std::uint64_t end_mcu;
    bool is_finished;
    std::size_t pieces = 0;
  };

  bool start_next_interval() {
    return take_restart_marker(rest_, restarts_) && ++restarts_ * interval_mcus_ < mcus_;
  }

  bool skip_intervals(std::uint64_t count) {
    for (; count > 0; --count) {
      while (!rest_.empty() && !is_at_marker(rest_)) unstuff(rest_, data_.get(), max_chunk_bytes);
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
        size + std::min(likely_bytes + (2 * min_piece_bytes), max_chunk_bytes);

    intervals_.clear();
    std::size_t begin = unfinished_bit_ % 8;
    do {
      size += unstuff(rest_, data_.get() + size, limit - size);
      is_at_end_ = rest_.empty();
      const bool is_finished = is_at_end_ || is_at_marker(rest_);
      intervals_.push_back({static_cast<std::uint32_t>(begin), static_cast<std::uint32_t>(8 * size),
                            std::min((restarts_ + 1) * interval_mcus_, mcus_), is_finished});
      if (is_finished && !is_at_end_ && !start_next_interval()) return false;
      begin = 8 * size;
    } while (!is_at_end_ && size < limit && intervals_.size() < max_chunk_intervals);
    std::memset(data_.get() + size, 0, padding_bytes);
    chunk_bytes_ = size;
    return true;
  }

  void divide_chunk() {
    const std::size_t piece_bits =
        8 * std::max(divide_up(chunk_bytes_, max_walks), min_piece_bytes);
    const auto room_for = [&](const Piece& piece) {
      return std::min<std::size_t>((piece.end - piece.begin) / min_block_bits,
                                   interval_mcus_ * mcu_blocks_) +
             max_overshoot_blocks + 2;
    };
    pieces_.clear();
    std::size_t room = 0;
    for (Interval& interval : intervals_) {
      const std::size_t bits = interval.end - interval.begin;
      interval.pieces = std::max<std::size_t>((bits + (piece_bits / 2)) / piece_bits, 1);
      const auto cut = [&](std::size_t i) {
        return static_cast<std::uint32_t>(interval.begin + (bits * i / interval.pieces));
      };
      for (std::size_t i = 0; i < interval.pieces; ++i)
        room += room_for(pieces_.emplace_back(Piece{cut(i), cut(i + 1)}));
    }
    if (room > guessed_room_) {
      guessed_.reset();
      guessed_room_ = room;
      guessed_ = std::make_unique_for_overwrite<std::uint32_t[]>(room);
    }
    std::uint32_t* free = guessed_.get();
    for (Piece& piece : pieces_) {
      piece.starts = {free, room_for(piece)};
      free += piece.starts.size();
    }
  }

  /// Fills `starts_` with the chunk's whole MCUs, and checks that each interval has its number.
  bool join_pieces() {
    starts_.clear();
    std::span<const Piece> pieces = pieces_;
    for (const Interval& interval : intervals_) {
      const std::uint64_t due = interval.end_mcu - next_mcu_;
      const std::size_t first = starts_.size();
      follow(interval, pieces.first(interval.pieces), due * mcu_blocks_);
      pieces = pieces.subspan(interval.pieces);

      // The last start is where the last whole MCU ends.
      while (bit_of(starts_.back()) > interval.end) starts_.pop_back();
      const std::uint64_t found =
          std::min<std::uint64_t>((starts_.size() - 1 - first) / mcu_blocks_, due);
      const std::uint32_t after = bit_of(starts_[first + (found * mcu_blocks_)]);
      starts_.resize(first + (found * mcu_blocks_));
      next_mcu_ += found;
      if (found == due ? interval.end - after >= 8 : interval.is_finished) return false;
      unfinished_bit_ = interval.is_finished ? interval.end : after;
    }
    std::uint32_t flags = 0;
    for (const std::uint32_t start : starts_) flags |= start;
    return (flags & invalid_flag) == 0;
  }

  /// Adds the starts of an interval's blocks, until `due` blocks or the interval have ended.
  void follow(const Interval& interval, std::span<const Piece> pieces, std::uint64_t due) {
    const std::size_t first = starts_.size();
    const auto blocks = [&] { return starts_.size() - 1 - first; };
    const auto is_done = [&] { return blocks() >= due || bit_of(starts_.back()) > interval.end; };
    const auto walk_on = [&] {
      starts_.push_back(dispatch<walk_block>(tables_, data_.get(), blocks(), starts_.back()));
    };
    starts_.push_back(interval.begin);
    for (const Piece& piece : pieces) {
      for (std::size_t i = 0; i < piece.starts.size() && !is_done();) {
        const std::uint32_t guess = bit_of(piece.starts[i]);
        if (guess < starts_.back()) {
          ++i;
        } else if (guess > starts_.back() || tables_.start_of(i) != tables_.start_of(blocks())) {
          walk_on();
        } else {
          starts_.pop_back();
          starts_.insert(starts_.end(), piece.starts.begin() + static_cast<std::ptrdiff_t>(i),
                         piece.starts.end());
          starts_.back() = bit_of(starts_.back());  // that block has yet to be walked to its end
          break;
        }
      }
    }
    while (!is_done()) walk_on();
  }

  static std::uint32_t bit_of(std::uint32_t start) { return start & ~invalid_flag; }

  /// A walk may start a block at the end of the data, and go on after it until it is checked.
  static constexpr std::size_t padding_bytes = 2 * max_block_bytes;

  const SkipTables& tables_;
  std::string_view rest_;
  std::size_t mcu_blocks_;
  std::uint64_t mcus_;
  std::uint64_t interval_mcus_;
  std::uint64_t next_mcu_ = 0;
  std::uint64_t restarts_ = 0;
  bool is_at_end_ = false;

  std::unique_ptr<char[]> data_;
  std::size_t chunk_bytes_ = 0;
  std::size_t unfinished_bit_ = 0;  ///< Where the first MCU begins that is not whole in the chunk.
  std::vector<Interval> intervals_;
  std::vector<Piece> pieces_;
  std::unique_ptr<std::uint32_t[]> guessed_;  ///< The room for all pieces' starts.
  std::size_t guessed_room_ = 0;
  std::vector<std::uint32_t> starts_;
};

}  // namespace

bool find_blocks(const Structure& structure, std::uint64_t begin, std::uint64_t end,
                 const std::function<void(const FoundMcus&)>& take) {
  const auto tables = std::make_unique_for_overwrite<SkipTables>();
  return tables->build(structure) && BlockFinder(structure, *tables).find(begin, end, take);
}

bool is_certainly_decodable(const Structure& structure) {
  return has_baseline_scan(structure) &&
         find_blocks(structure, 0, mcus_per_row(structure) * mcu_rows(structure), [](auto&) {});
}

}  // namespace shard::jpeg
