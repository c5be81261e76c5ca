// A table-driven Huffman decoder for the coefficients of baseline JPEGs.
#include <algorithm>

#include "formats/common/cpu_dispatch.h"
#include "formats/jpeg/baseline.h"
#include "formats/jpeg/baseline_scan.h"

namespace shard::jpeg {
namespace {

constexpr std::size_t last_coefficient = block_coefficients - 1;
/// The step of an end-of-block symbol. No run of zeros reaches as far.
constexpr std::size_t end_step = 128;
/// A multiple of any MCU's block count, small enough to stay in the L1 cache beside the tables.
constexpr std::size_t blocks_at_once = 48;

/// Each zigzag coefficient's index in its block. Steps past the end map to index 0.
constexpr auto zigzag_order = [] {
  std::array<std::uint8_t, block_coefficients + end_step> zigzag{};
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
  std::uint8_t bits;  ///< 0 if there is no such code.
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
      const std::size_t entries = std::size_t{1} << (index_bits - code.length - 1);
      out = std::fill_n(out, entries, Symbol::of(code, false));
      out = std::fill_n(out, entries, Symbol::of(code, true));
    }
    std::fill(out, symbols_.data() + symbols_.size(), Symbol{});
    return true;
  }

  [[nodiscard]] const Symbol& short_at(std::uint64_t window) const {
    return symbols_[window >> (64 - index_bits)];
  }

  [[nodiscard, gnu::noinline]] Symbol long_at(std::uint64_t window) const {
    const HuffmanCode* code = codes_.find(window);
    return code == nullptr ? Symbol{} : Symbol::of(*code, (window << code->length) >> 63 != 0);
  }

 private:
  static constexpr unsigned index_bits = 11;

  HuffmanCodes codes_;
  std::array<Symbol, 1 << index_bits> symbols_;
};

using SymbolTables = McuTables<SymbolTable>;

/// Adds the next symbol's step to `at`, and gives its value. Returns false if there is none.
SHARD_KERNEL bool read_symbol(BitReader& reader, const SymbolTable& table, std::size_t& at,
                              std::int16_t& value) {
  const auto use = [&](const Symbol& symbol) {
    at += symbol.step;
    value = static_cast<std::int16_t>(reader.take(symbol.bits) + symbol.addend);
    return true;
  };
  if (const Symbol& symbol = table.short_at(reader.window()); symbol.bits != 0) [[likely]] {
    return use(symbol);
  }
  const Symbol symbol = table.long_at(reader.window());
  return symbol.bits != 0 && use(symbol);
}

/// `block` must be zeroed. Its DC coefficient is left as the difference from the previous block's.
SHARD_KERNEL bool read_block(BitReader& reader, const SymbolTables::BlockTables& tables,
                             DctBlock& block) {
  std::size_t at = 0;
  std::int16_t first = 0;
  if (!read_symbol(reader, *tables.dc, at, first)) return false;
  const SymbolTable& table = *tables.ac;
  for (at = 0; at < last_coefficient;) {
    std::int16_t value = 0;
    if (!read_symbol(reader, table, at, value)) return false;
    block[zigzag_order[at]] = value;
  }
  block[0] = first;
  return at == last_coefficient || at >= end_step;
}

SHARD_KERNEL bool read_blocks(BitReader& from, std::span<const SymbolTables::BlockTables> mcu,
                              std::span<DctBlock> blocks) {
  BitReader reader = from;  // so that it lives in registers
  for (DctBlock* block = blocks.data(); block != blocks.data() + blocks.size();) {
    for (const SymbolTables::BlockTables& tables : mcu) {
      if (!read_block(reader, tables, *block++) || reader.has_overrun()) return false;
    }
  }
  from = reader;
  return true;
}

void add_up_differences(std::span<const SymbolTables::BlockTables> mcu, std::span<DctBlock> blocks,
                        std::array<std::int16_t, 3>& previous) {
  for (auto block = blocks.begin(); block != blocks.end();) {
    for (const SymbolTables::BlockTables& tables : mcu) {
      std::int16_t& first = (*block++)[0];
      first = static_cast<std::int16_t>(first + previous[tables.component]);
      previous[tables.component] = first;
    }
  }
}

}  // namespace

bool read_coefficients(const Structure& structure,
                       const std::function<void(std::span<const DctBlock>)>& take) {
  SymbolTables tables;
  if (!has_baseline_scan(structure) || !tables.build(structure)) return false;
  const std::span mcu = tables.entries();
  alignas(64) std::array<DctBlock, blocks_at_once> buffer;
  return for_each_interval(structure.scans[0], mcus_per_row(structure) * mcu_rows(structure),
                           [&](std::string_view data, std::uint64_t mcus) {
                             BitReader reader(data);
                             std::array<std::int16_t, 3> previous{};
                             for (std::uint64_t left = mcus * mcu.size(); left > 0;) {
                               const std::span blocks(
                                   buffer.data(), std::min<std::uint64_t>(left, blocks_at_once));
                               std::memset(blocks.data(), 0, blocks.size_bytes());
                               if (!dispatch<read_blocks>(reader, mcu, blocks)) return false;
                               add_up_differences(mcu, blocks, previous);
                               take(blocks);
                               left -= blocks.size();
                             }
                             return reader.is_used_up();
                           });
}

std::array<std::uint16_t, block_coefficients> quantisers_of(const ScanComponent& component) {
  const std::size_t width = component.quantisers.size() / block_coefficients;
  std::array<std::uint16_t, block_coefficients> quantisers{};
  for (std::size_t i = 0; i < block_coefficients; ++i) {
    quantisers[zigzag_order[i]] =
        static_cast<std::uint16_t>(big_endian(component.quantisers.substr(i * width, width)));
  }
  return quantisers;
}

}  // namespace shard::jpeg
