// Decodes the coefficients of chosen blocks of a baseline JPEG.
// find_blocks() has validated the codes, and says where each block starts. So blocks that are not
// wanted cost nothing more, and several are decoded at once, without a branch at their ends.
#include <algorithm>

#include "formats/common/cpu_dispatch.h"
#include "formats/jpeg/baseline.h"
#include "formats/jpeg/block_finder.h"

namespace shard::jpeg {
namespace {

constexpr std::size_t last_coefficient = block_coefficients - 1;
/// The step of an end-of-block symbol.
constexpr std::size_t end_step = block_coefficients;
constexpr unsigned symbols_per_load = 3;
constexpr std::size_t parallel_blocks = 8;
/// Their coefficients stay in the L1 cache beside the table.
constexpr std::size_t batch_blocks = 160;

/// Each zigzag coefficient's index in its block. Steps past the end map to index 0.
constexpr auto zigzag_order = [] {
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

/// Reads the DC difference of each block into `dc`, and moves its start to its first AC symbol.
SHARD_KERNEL void read_dc_differences(const FoundMcus& found,
                                      std::span<const SymbolTables::BlockTables> mcu,
                                      std::int16_t* dc) {
  const char* const data = found.data;
  const std::span<std::uint32_t> starts = found.starts;
  for (std::size_t block = 0; block < mcu.size(); ++block) {
    const SymbolTable& table = *mcu[block].dc;
    for (std::size_t i = block; i < starts.size(); i += mcu.size()) {
      const std::uint64_t window = bits_at(data, starts[i]);
      const Symbol symbol = table.at(window);
      dc[i] = value_of(symbol, window);
      starts[i] += symbol.bits;
    }
  }
}

/// How far a block has been decoded.
struct Cursor {
  std::uint32_t bit;
  std::uint32_t coefficient;

  [[nodiscard]] bool has_ended() const { return coefficient >= last_coefficient; }
};

/// Blocks of one component. After them is room for those that the parallel decoding starts in vain.
struct Batch {
  alignas(64) std::array<DctBlock, batch_blocks + parallel_blocks> blocks;
  std::array<Cursor, batch_blocks + parallel_blocks> cursors;
  std::array<BlockHead, batch_blocks> heads;
  std::size_t size = 0;
};

/// Does what read_symbols() does, with codes of any length.
[[gnu::noinline]] void read_long_symbols(const SymbolTable& table, const char* data, Cursor& cursor,
                                         DctBlock& block) {
  for (unsigned i = 0; i < symbols_per_load && !cursor.has_ended(); ++i) {
    const std::uint64_t window = bits_at(data, cursor.bit);
    const Symbol symbol = table.at(window);
    cursor = {cursor.bit + symbol.bits, cursor.coefficient + symbol.step};
    block[zigzag_order[cursor.coefficient]] = value_of(symbol, window);
  }
}

/// Reads a few symbols of a block. Symbols after its end are written over its DC coefficient.
SHARD_KERNEL void read_symbols(const SymbolTable& table, const char* data, Cursor& cursor,
                               DctBlock& block) {
  std::size_t bit = cursor.bit;
  std::size_t at = cursor.coefficient;
  std::uint64_t window = bits_at(data, bit);
  std::size_t bits = 0;
#pragma GCC unroll 3
  for (unsigned i = 0; i < symbols_per_load; ++i) {
    const Symbol& symbol = table.short_at(window);
    bits = symbol.bits;
    at += symbol.step;
    block[table.zigzag[at]] = value_of(symbol, window);
    bit += bits;
    window <<= bits;
  }
  // After a code that is not in the table, the window has not moved.
  if (bits == 0) [[unlikely]] {
    read_long_symbols(table, data, cursor, block);
  } else {
    cursor.bit = static_cast<std::uint32_t>(bit);
    cursor.coefficient = static_cast<std::uint32_t>(at);
  }
}

SHARD_KERNEL void read_batch(const SymbolTable& table, const char* data, Batch& batch) {
  const std::size_t size = batch.size;
  std::memset(batch.blocks.data(), 0, size * sizeof(DctBlock));
  std::fill_n(&batch.cursors[size], parallel_blocks, Cursor{});
  std::array<std::size_t, parallel_blocks> current;
  std::size_t next = 0;
  for (std::size_t& number : current) number = next++;
  while (next < size) {
#pragma GCC unroll 8
    for (std::size_t& number : current) {
      Cursor& cursor = batch.cursors[number];
      read_symbols(table, data, cursor, batch.blocks[number]);
      const std::size_t has_ended = cursor.has_ended() ? 1 : 0;
      number += (next - number) & -has_ended;  // compilers would make a condition a branch
      next += has_ended;
    }
  }
  for (const std::size_t number : current) {
    while (number < size && !batch.cursors[number].has_ended())
      read_symbols(table, data, batch.cursors[number], batch.blocks[number]);
  }
  for (std::size_t i = 0; i < size; ++i) batch.blocks[i][0] = batch.heads[i].dc;
}

class CoefficientReader {
 public:
  CoefficientReader(const Structure& structure, const SymbolTables& tables, const McuArea& area,
                    const std::array<Coefficients, 3>& wanted, const BlockSink& take)
      : structure_(structure),
        mcu_(tables.entries()),
        positions_(blocks_of_mcu(structure)),
        mcus_per_row_(mcus_per_row(structure)),
        area_(area),
        wanted_(wanted),
        take_(take) {}

  void read(const FoundMcus& found) {
    dc_.resize(std::max(dc_.size(), found.starts.size()));
    dispatch<read_dc_differences>(found, mcu_, dc_.data());
    add_up_differences(found);
    for (std::size_t block = 0; block < mcu_.size(); ++block) {
      const std::size_t component = mcu_[block].component;
      if (wanted_.at(component) == Coefficients::none) continue;
      read_area(found, block);
      if (block + 1 == mcu_.size() || mcu_[block + 1].component != component) flush(found, block);
    }
  }

 private:
  void add_up_differences(const FoundMcus& found) {
    const std::uint64_t interval = structure_.scans[0].restart_interval;
    const std::uint64_t end = found.first + (found.starts.size() / mcu_.size());
    // Only luma has several blocks in an MCU.
    const std::size_t chroma_blocks = structure_.components.size() - 1;
    const std::size_t luma_blocks = mcu_.size() - chroma_blocks;
    std::int16_t* dc = dc_.data();
    const auto add = [&](std::int16_t& sum) {
      sum = static_cast<std::int16_t>(sum + *dc);
      *dc++ = sum;
    };
    for (std::uint64_t mcu = found.first; mcu < end;) {
      if (interval > 0 && mcu % interval == 0) previous_dc_ = {};
      const std::uint64_t stop = interval > 0 ? std::min(round_up(mcu + 1, interval), end) : end;
      auto [luma, blue, red] = previous_dc_;
      for (; mcu < stop; ++mcu) {
        for (std::size_t i = 0; i < luma_blocks; ++i) add(luma);
        if (chroma_blocks == 0) continue;
        add(blue);
        add(red);
      }
      previous_dc_ = {luma, blue, red};
    }
  }

  /// Adds one block of each MCU in the area to the batch.
  void read_area(const FoundMcus& found, std::size_t block) {
    const BlockPosition position = positions_[block];
    const auto [horizontal, vertical] = sampling_of(structure_, position.component);
    const std::uint64_t end = found.first + (found.starts.size() / mcu_.size());
    const std::uint64_t end_row =
        std::min<std::uint64_t>(divide_up(end, mcus_per_row_), area_.top + area_.rows);
    for (std::uint64_t row = std::max<std::uint64_t>(found.first / mcus_per_row_, area_.top);
         row < end_row; ++row) {
      const std::uint64_t left = (row * mcus_per_row_) + area_.left;
      const std::uint64_t right = std::min(left + area_.columns, end);
      const auto y = static_cast<std::uint16_t>(((row - area_.top) * vertical) + position.row);
      for (std::uint64_t mcu = std::max(left, found.first); mcu < right;) {
        const std::size_t first = batch_.size;
        const std::size_t count = std::min<std::uint64_t>(right - mcu, batch_blocks - first);
        std::size_t at = ((mcu - found.first) * mcu_.size()) + block;
        std::size_t x = ((mcu - left) * horizontal) + position.column;
        for (std::size_t i = first; i < first + count; ++i, at += mcu_.size(), x += horizontal) {
          batch_.heads[i] = {static_cast<std::uint16_t>(x), y, dc_[at]};
          batch_.cursors[i] = {found.starts[at], 0};
        }
        mcu += count;
        batch_.size += count;
        if (batch_.size == batch_blocks) flush(found, block);
      }
    }
  }

  void flush(const FoundMcus& found, std::size_t block) {
    const std::size_t component = mcu_[block].component;
    const bool wants_all = wanted_.at(component) == Coefficients::all;
    if (wants_all) dispatch<read_batch>(*mcu_[block].ac, found.data, batch_);
    take_(component, std::span(batch_.heads).first(batch_.size),
          std::span(batch_.blocks).first(wants_all ? batch_.size : 0));
    batch_.size = 0;
  }

  const Structure& structure_;
  std::span<const SymbolTables::BlockTables> mcu_;
  std::vector<BlockPosition> positions_;
  std::uint64_t mcus_per_row_;
  McuArea area_;
  std::array<Coefficients, 3> wanted_;
  const BlockSink& take_;
  std::vector<std::int16_t> dc_;
  std::array<std::int16_t, 3> previous_dc_{};
  Batch batch_;
};

}  // namespace

bool read_coefficients(const Structure& structure, const McuArea& area,
                       const std::array<Coefficients, 3>& wanted, const BlockSink& take) {
  SymbolTables tables;
  if (!has_baseline_scan(structure) || !tables.build(structure)) return false;
  CoefficientReader reader(structure, tables, area, wanted, take);
  const std::uint64_t row = mcus_per_row(structure);
  return find_blocks(structure, (area.top * row) + area.left,
                     ((area.top + area.rows - 1) * row) + area.left + area.columns,
                     [&](const FoundMcus& found) { reader.read(found); });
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
