// Walks several pieces of a scan at once, since one walk mostly waits for its table look-ups.
//
// Only an interval's first piece is known to start at a block. The others guess that they
// do. Huffman codes synchronise by themselves, so a wrong walk soon meets the right one, and is
// right from there on. Nothing is taken from a piece before the walk that comes from the interval's
// start has reached the same bit in the same state. So a bad guess costs only time.
#include "formats/jpeg/interval_walker.h"

#include <algorithm>

namespace shard::jpeg {
namespace {

using Piece = IntervalWalker::Piece;
constexpr std::size_t max_walks = IntervalWalker::max_walks;

constexpr unsigned steps_per_load = 3;
static_assert(((steps_per_load - 1) * SkipTables::max_step_bits) + SkipTables::max_index_bits <=
              loaded_bits);
/// The most loads that each walk makes before we look whether it has passed the end of its piece.
constexpr std::size_t max_loads_per_check = 8;
constexpr std::size_t max_overshoot_blocks = steps_per_load * max_loads_per_check;

/// Set in the start of a block that has an invalid code, or too many coefficients.
constexpr std::uint32_t invalid_flag = 1U << 31;

std::uint32_t bit_of(std::uint32_t start) { return start & ~invalid_flag; }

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
  // Short restart intervals would be overshot by many times their length.
  const std::size_t loads_per_check =
      std::min(1 + (pieces.back().end / pieces.size() / 64), max_loads_per_check);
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

/// In a flat area the same few bits repeat, so a wrong walk never meets the right one there. But if
/// the bits of the last `period` blocks come again, so do those blocks. Adds such repeats that end
/// by the bit `end`.
void add_repeats(const char* data, std::size_t period, std::uint32_t end,
                 std::vector<std::uint32_t>& starts) {
  const auto last = std::span(starts).last(period + 1);
  if (std::ranges::any_of(last, [](std::uint32_t start) { return start >= invalid_flag; })) return;
  const std::uint32_t first = last[0];
  const std::uint32_t bits = starts.back() - first;
  if (bits > loaded_bits) return;
  const std::uint64_t pattern = bits_at(data, first);
  std::size_t count = 0;
  for (std::uint32_t at = starts.back();
       at + bits <= end && (bits_at(data, at) ^ pattern) >> (64 - bits) == 0; at += bits)
    count += period;
  starts.resize(starts.size() + count);
  for (std::size_t i = starts.size() - count; i < starts.size(); ++i)
    starts[i] = starts[i - period] + bits;
}

}  // namespace

bool IntervalWalker::build(const Structure& structure) {
  mcu_blocks_ = blocks_of_mcu(structure).size();
  return tables_.build(structure);
}

bool IntervalWalker::walk(const char* data, std::span<CodedInterval> intervals) {
  divide(intervals);
  dispatch<walk_pieces>(tables_, data, guesses_.get(), pieces_);
  starts_.clear();
  auto first = pieces_.begin();
  for (CodedInterval& interval : intervals) {
    const auto end = std::find_if(first, pieces_.end(),
                                  [&](const Piece& piece) { return piece.interval != &interval; });
    join(data, interval, {first, end});
    first = end;
  }
  std::uint32_t flags = 0;
  for (const std::uint32_t start : starts_) flags |= start;
  return (flags & invalid_flag) == 0;
}

void IntervalWalker::divide(std::span<const CodedInterval> intervals) {
  const std::size_t piece_bits =
      std::max<std::size_t>(intervals.back().end / max_walks, 8 * min_piece_bytes);
  const auto room_for = [&](const Piece& piece) {
    return std::min<std::size_t>((piece.end - piece.begin) / min_block_bits,
                                 piece.interval->wanted_mcus * mcu_blocks_) +
           max_overshoot_blocks + 2;
  };
  pieces_.clear();
  std::size_t room = 0;
  for (const CodedInterval& interval : intervals) {
    const std::size_t bits = interval.end - interval.begin;
    const std::size_t count = std::max<std::size_t>((bits + (piece_bits / 2)) / piece_bits, 1);
    const auto cut = [&](std::size_t i) {
      return static_cast<std::uint32_t>(interval.begin + (bits * i / count));
    };
    for (std::size_t i = 0; i < count; ++i)
      room += room_for(pieces_.emplace_back(Piece{cut(i), cut(i + 1), &interval}));
  }
  if (room > guesses_room_) {
    guesses_.reset();
    guesses_room_ = room;
    guesses_ = std::make_unique_for_overwrite<std::uint32_t[]>(room);
  }
  std::uint32_t* unused = guesses_.get();
  for (Piece& piece : pieces_) {
    piece.starts = {unused, room_for(piece)};
    unused += piece.starts.size();
  }
}

/// Follows the true walk from the interval's start, and takes over each piece that it meets.
void IntervalWalker::join(const char* data, CodedInterval& interval,
                          std::span<const Piece> pieces) {
  // The last of `starts_` is always that of a block that has yet to be walked to its end.
  const std::size_t first = starts_.size();
  const auto blocks = [&] { return starts_.size() - 1 - first; };
  const auto is_done = [&] {
    return blocks() >= interval.wanted_mcus * mcu_blocks_ || starts_.back() > interval.end;
  };
  const auto walk_on = [&] {
    starts_.push_back(dispatch<walk_block>(tables_, data, blocks(), starts_.back()));
    if (blocks() >= tables_.period()) add_repeats(data, tables_.period(), interval.end, starts_);
  };
  starts_.push_back(interval.begin);
  for (const Piece& piece : pieces) {
    for (std::size_t i = 0; i < piece.starts.size() && !is_done();) {
      const std::uint32_t guess = bit_of(piece.starts[i]);
      if (guess < starts_.back()) {
        const auto is_passed = [&](std::uint32_t start) { return bit_of(start) < starts_.back(); };
        const std::span rest = piece.starts.subspan(i);
        i += static_cast<std::size_t>(std::ranges::find_if_not(rest, is_passed) - rest.begin());
      } else if (guess > starts_.back() || tables_.start_of(i) != tables_.start_of(blocks())) {
        walk_on();
      } else {
        const std::span rest = piece.starts.subspan(i);
        starts_.pop_back();
        starts_.insert(starts_.end(), rest.begin(), rest.end());
        starts_.back() = bit_of(starts_.back());
        break;
      }
    }
  }
  while (!is_done()) walk_on();

  while (bit_of(starts_.back()) > interval.end) starts_.pop_back();
  interval.found_mcus = std::min<std::uint64_t>(blocks() / mcu_blocks_, interval.wanted_mcus);
  const std::size_t end = first + (interval.found_mcus * mcu_blocks_);
  interval.found_end = bit_of(starts_[end]);
  starts_.resize(end);
}

}  // namespace shard::jpeg
