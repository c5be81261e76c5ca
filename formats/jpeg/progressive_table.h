// ProgressiveTable: what each Huffman code of a progressive scan does to the bits and to the block.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "formats/common/cpu_dispatch.h"
#include "formats/jpeg/huffman.h"

namespace shard::jpeg {

/// Eight bytes, so that indexing a table of them takes no extra instruction.
struct alignas(8) ProgressiveSymbol {
  /// The `advance` of a symbol that ends the band, in one block or in a run of blocks.
  static constexpr std::uint8_t ends_band = 128;

  /// Stands for a code that libjpeg might not accept. It ends the band, so it stops a block's loop.
  static constexpr ProgressiveSymbol doubtful() { return {0, ends_band, 0, 0}; }

  /// How many blocks this symbol ends, if it is a block's last. `taken` ends with its last bit.
  [[nodiscard]] SHARD_KERNEL std::size_t blocks_ended(std::uint64_t taken) const {
    return std::size_t{1} + value_mask + (taken & value_mask);
  }

  std::uint8_t bits;     ///< Of the code and its value. 0 for a doubtful symbol.
  std::uint8_t advance;  ///< The zero coefficients that it passes, including the one that it sets.
  std::uint8_t sets;     ///< 1 if it makes a coefficient non-zero.
  /// Selects the value, where that matters: a DC difference, or the length of a run of blocks.
  std::uint16_t value_mask;
};

class ProgressiveTable {
 public:
  static constexpr unsigned lookup_bits = 10;

  /// Returns false for a table that libjpeg would refuse.
  bool build(const Scan& scan, const ScanComponent& component) {
    is_ac_ = scan.first_coefficient > 0;
    // libjpeg keeps 16 bits of a coefficient. A larger one could become zero, and so change which
    // coefficients the later scans refine.
    max_value_bits_ = scan.refines ? 1 : 15 - scan.lowest_bit;
    table_ = is_ac_ ? component.ac : component.dc;
    if (!codes_.build(table_, is_ac_)) return false;
    ProgressiveSymbol* out = short_.data();
    for (const HuffmanCode& code : codes_.all()) {
      if (code.length > lookup_bits) break;
      out = std::fill_n(out, 1U << (lookup_bits - code.length), symbol_of(code));
    }
    std::fill(out, short_.data() + short_.size(), ProgressiveSymbol::doubtful());
    return true;
  }

  /// The symbol at the top of `window`, valid until the next call. `early` has the same top
  /// `lookup_bits` bits, and is for a caller that knows those sooner.
  [[nodiscard]] SHARD_KERNEL const ProgressiveSymbol& find(std::uint64_t early,
                                                           std::uint64_t window) {
    const ProgressiveSymbol& symbol = short_[early >> (64 - lookup_bits)];
    if (symbol.bits == 0) [[unlikely]]
      return find_slowly(window);
    return symbol;
  }

  [[nodiscard]] SHARD_KERNEL const ProgressiveSymbol& find(std::uint64_t window) {
    return find(window, window);
  }

  [[nodiscard, gnu::noinline, gnu::cold]] const ProgressiveSymbol& find_slowly(
      std::uint64_t window) {
    const HuffmanCode* code = codes_.find(window);
    found_ = code == nullptr ? ProgressiveSymbol::doubtful() : symbol_of(*code);
    return found_;
  }

 private:
  [[nodiscard]] ProgressiveSymbol symbol_of(const HuffmanCode& code) const {
    if (code.value_bits > max_value_bits_) return ProgressiveSymbol::doubtful();
    // The high half of an end symbol says how many bits hold the length of its run.
    const auto number = static_cast<std::size_t>(&code - codes_.all().data());
    const unsigned value_bits =
        code.ends_block ? static_cast<unsigned char>(table_[16 + number]) / 16U : code.value_bits;
    const bool has_value = code.ends_block || !is_ac_;
    return {.bits = static_cast<std::uint8_t>(code.length + value_bits),
            .advance = code.ends_block ? ProgressiveSymbol::ends_band : code.coefficients,
            .sets = static_cast<std::uint8_t>(code.value_bits > 0 ? 1 : 0),
            .value_mask = static_cast<std::uint16_t>(has_value ? (1U << value_bits) - 1 : 0)};
  }

  // Left uninitialised, as build() runs for every scan and writes all that is read.
  std::array<ProgressiveSymbol, 1 << lookup_bits> short_;
  ProgressiveSymbol found_;
  HuffmanCodes codes_;
  HuffmanTable table_;
  unsigned max_value_bits_;
  bool is_ac_;
};

}  // namespace shard::jpeg
