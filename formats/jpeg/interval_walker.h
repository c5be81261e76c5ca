// IntervalWalker: finds the bit at which each block starts in unstuffed data of a baseline scan.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "formats/jpeg/skip_tables.h"

namespace shard::jpeg {

/// A range of bits that begins with an MCU.
struct CodedInterval {
  std::uint32_t begin = 0;
  std::uint32_t end = 0;
  std::uint64_t wanted_mcus = 0;

  // Set by the walk:
  std::uint64_t found_mcus = 0;  ///< Fewer than wanted if the range ends before them.
  std::uint32_t found_end = 0;   ///< The bit after them.
};

class IntervalWalker {
 public:
  /// How many intervals, or pieces of one, are walked at once.
  static constexpr std::size_t max_walks = 6;
  /// Several times the distance in which two walks meet.
  static constexpr std::size_t min_piece_bytes = 1024;
  /// The zeros that must follow the data. A walk may begin a block at its very end.
  static constexpr std::size_t padding_bytes = 2 * max_block_bytes;

  /// A part of an interval, and the starts of the blocks that a walk from its first bit has found.
  struct Piece {
    std::uint32_t begin = 0;
    std::uint32_t end = 0;
    const CodedInterval* interval = nullptr;
    std::span<std::uint32_t> starts;  ///< Before the walk, the room for them.
  };

  /// Returns false if libjpeg would refuse one of the scan's Huffman tables.
  bool build(const Structure& structure);

  /// Walks consecutive intervals of `data`. Returns false if an MCU that it finds has an invalid
  /// code, or a block with too many coefficients.
  bool walk(const char* data, std::span<CodedInterval> intervals);

  /// After walk(): the starts of the found MCUs' blocks, in order.
  std::span<std::uint32_t> starts() { return starts_; }

 private:
  void divide(std::span<const CodedInterval> intervals);
  void join(const char* data, CodedInterval& interval, std::span<const Piece> pieces);

  SkipTables tables_;
  std::size_t mcu_blocks_ = 0;
  std::vector<Piece> pieces_;
  std::unique_ptr<std::uint32_t[]> guesses_;  ///< The room for all pieces' starts.
  std::size_t guesses_room_ = 0;
  std::vector<std::uint32_t> starts_;
};

}  // namespace shard::jpeg
