// SymbolTable: gives the length, the step and the value of a baseline scan's next symbol.
#pragma once

#include <algorithm>

#include "formats/jpeg/baseline_scan.h"
#include "formats/jpeg/huffman.h"

namespace shard::jpeg {

inline constexpr std::size_t last_coefficient = block_coefficients - 1;
/// The step of an end-of-block symbol.
inline constexpr std::size_t end_step = block_coefficients;
/// How many of a table's short symbols one bits_at() always holds.
inline constexpr unsigned symbols_per_load = 3;

/// Each zigzag coefficient's index in its block. Steps past the end map to index 0.
inline constexpr auto zigzag_order = [] {
  std::array<std::uint8_t, last_coefficient + (symbols_per_load * end_step)> zigzag{};
  std::size_t count = 0;
  for (int diagonal = 0; diagonal < 15; ++diagonal) {
    for (int i = std::max(diagonal - 7, 0); i <= std::min(diagonal, 7); ++i) {
      const int row = diagonal % 2 == 1 ? i : diagonal - i;
      zigzag.at(count++) = static_cast<std::uint8_t>((8 * row) + diagonal - row);
    }
  }
  return zigzag;
}();

/// A code and its value's sign, which is the bit after it. Knowing both, one addition turns all of
/// the symbol's bits into the value, without a branch.
struct Symbol {
  std::uint8_t bits;  ///< 0 if a table has no entry.
  std::uint8_t step;
  std::uint16_t addend;

  static Symbol of(const HuffmanCode& code, bool is_positive) {
    const unsigned bias = is_positive ? 0 : (1U << code.value_bits) - 1;
    return {static_cast<std::uint8_t>(code.length + code.value_bits),
            code.ends_block ? std::uint8_t{end_step} : code.coefficients,
            static_cast<std::uint16_t>(-(unsigned{code.value} << code.value_bits) - bias)};
  }
};

class SymbolTable {
 public:
  bool build(HuffmanTable table, bool is_ac) {
    if (!codes_.build(table, is_ac)) return false;
    Symbol* out = symbols_.data();
    for (const HuffmanCode& code : codes_.all()) {
      if (code.length >= index_bits) break;
      const bool fits = unsigned{code.length} + code.value_bits <= loaded_bits / symbols_per_load;
      const std::size_t entries = std::size_t{1} << (index_bits - code.length - 1);
      out = std::fill_n(out, entries, fits ? Symbol::of(code, false) : missing);
      out = std::fill_n(out, entries, fits ? Symbol::of(code, true) : missing);
    }
    std::fill(out, symbols_.data() + symbols_.size(), missing);
    return true;
  }

  [[nodiscard]] const Symbol& short_at(std::uint64_t window) const {
    return symbols_[window >> (64 - index_bits)];
  }

  [[nodiscard]] Symbol at(std::uint64_t window) const {
    const Symbol& symbol = short_at(window);
    return symbol.bits != 0 ? symbol : long_at(window);
  }

  /// A copy beside the table saves a register.
  decltype(zigzag_order) zigzag = zigzag_order;

 private:
  /// An invalid code, which is met only after a block's end, gives a symbol that ends the block.
  [[nodiscard, gnu::noinline]] Symbol long_at(std::uint64_t window) const {
    const HuffmanCode* code = codes_.find(window);
    return code == nullptr ? Symbol{1, end_step, 0}
                           : Symbol::of(*code, (window << code->length) >> 63 != 0);
  }

  static constexpr unsigned index_bits = 11;
  static constexpr Symbol missing{0, end_step, 0};

  HuffmanCodes codes_;
  std::array<Symbol, 1 << index_bits> symbols_;
};

using SymbolTables = McuTables<SymbolTable>;

SHARD_KERNEL std::int16_t value_of(const Symbol& symbol, std::uint64_t window) {
  return static_cast<std::int16_t>((window >> (-unsigned{symbol.bits} % 64)) + symbol.addend);
}

}  // namespace shard::jpeg
