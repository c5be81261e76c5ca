// Huffman tables made for skipping over coded data, not for decoding its values.
#pragma once

#include <array>
#include <cstdint>

#include "formats/jpeg/huffman.h"

namespace shard::jpeg {

/// What one or more symbols, with their value bits, take from the stream and from the block.
struct Stride {
  /// Added to `coefficients` by an end-of-block symbol, which itself counts as one.
  static constexpr unsigned ends_block = 256;

  /// Bits in the low six, so that it can serve as a shift count as it is. Strides add up.
  std::uint16_t packed;

  static constexpr Stride of(unsigned bits, unsigned coefficients) {
    return {static_cast<std::uint16_t>(bits | (coefficients << 6))};
  }
  [[nodiscard]] constexpr unsigned bits() const { return packed & 63U; }
  [[nodiscard]] constexpr unsigned coefficients() const { return packed >> 6U; }
};

class SkipTable {
 public:
  /// Returns false for a table that libjpeg would refuse.
  bool build(HuffmanTable table, bool is_ac);

  /// The first symbol in `window`, whose top bit is the stream's next. No bits if there is none.
  [[nodiscard]] Stride one(std::uint64_t window) const {
    const Stride stride = singles_[window >> (64 - single_bits)];
    return stride.packed != 0 ? stride : one_long(window);
  }

  /// For an AC table: every symbol whose code lies in the next few bits, up to a block's end. If
  /// not even one does, more coefficients than a block has.
  [[nodiscard]] Stride many(std::uint64_t window) const {
    return groups_[(std::size_t{1} << group_bits) + (window >> (64 - group_bits))];
  }

 private:
  static constexpr unsigned single_bits = 9;
  static constexpr unsigned group_bits = 12;

  [[nodiscard]] Stride one_long(std::uint64_t window) const;
  void build_groups(unsigned width);

  // Left uninitialised, as build() runs for every image and writes all that is read.
  HuffmanCodes codes_;
  std::array<Stride, 1 << single_bits> singles_;
  std::array<Stride, 2 << group_bits> groups_;  ///< The table for n bits starts at 2^n.
};

}  // namespace shard::jpeg
