// HuffmanTable: decodes one of deflate's Huffman codes, up to three literals in each look-up.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "formats/common/cpu_dispatch.h"

namespace shard::png {

/// What the next bits of a stream mean. From the lowest bit up, it holds the number of bits to
/// consume (6 bits) and the number of literals (2 bits). The literals follow, if there are any.
/// Otherwise the length of the code (4 bits), its SymbolKind (4 bits) and a base value (16 bits)
/// follow.
struct DeflateSymbol {
  enum SymbolKind : std::uint32_t {
    number = 0,
    end_of_block = 0x1000,
    invalid = 0x2000,
    long_code = 0x4000
  };

  static constexpr DeflateSymbol literal(std::uint32_t byte) { return {(byte << 8) | 0x40}; }
  /// A length or a distance: `base` plus the `extra_bits` that follow the code.
  static constexpr DeflateSymbol ranged(std::uint32_t base, std::uint32_t extra_bits) {
    return {(base << 16) | extra_bits};
  }

  [[nodiscard]] SHARD_KERNEL unsigned bits() const { return word & 63; }
  [[nodiscard]] SHARD_KERNEL bool has_literals() const { return (word & 0xC0) != 0; }
  [[nodiscard]] SHARD_KERNEL unsigned literal_count() const { return (word & 0xFF) >> 6; }
  [[nodiscard]] SHARD_KERNEL std::uint32_t literals() const { return word >> 8; }

  /// The rest are for a symbol without literals.
  [[nodiscard]] SHARD_KERNEL SymbolKind kind() const {
    return static_cast<SymbolKind>(word & 0xF000);
  }
  /// `stream` starts with the code.
  [[nodiscard]] SHARD_KERNEL std::size_t value(std::uint64_t stream) const {
    return (word >> 16) + ((stream & ((std::uint64_t{1} << bits()) - 1)) >> ((word >> 8) & 63));
  }

  std::uint32_t word;
};

class HuffmanTable {
 public:
  static constexpr unsigned max_index_bits = 12;
  static constexpr unsigned max_code_bits = 15;
  static constexpr std::size_t max_symbols = 288;

  /// `meanings` has a DeflateSymbol for each of `lengths`. Throws FormatError if the code is
  /// over-subscribed or incomplete. As in zlib, it may be empty or have a single code of one bit.
  void build(std::span<const std::uint8_t> lengths, std::span<const DeflateSymbol> meanings,
             unsigned index_bits);

  /// Indexed by the next bits of the stream, under mask(). A `long_code` needs find().
  [[nodiscard]] const DeflateSymbol* entries() const { return entries_.data(); }
  [[nodiscard]] std::uint64_t mask() const { return (std::uint64_t{1} << index_bits_) - 1; }

  /// The symbol that `stream` starts with, if its code is longer than the index. It is `invalid` if
  /// no code matches.
  [[nodiscard]] DeflateSymbol find(std::uint64_t stream) const;

 private:
  void sort_symbols(std::span<const std::uint8_t> lengths, std::span<const DeflateSymbol> meanings);

  unsigned index_bits_;
  /// For each length: where its symbols start in `sorted_`, and its first code.
  std::array<std::uint32_t, max_code_bits + 2> starts_;
  std::array<std::uint32_t, max_code_bits + 1> first_codes_;
  std::array<DeflateSymbol, max_symbols> sorted_;
  std::array<DeflateSymbol, 1 << max_index_bits> entries_;
};

}  // namespace shard::png
