// Decodes the coefficients of chosen blocks of a baseline JPEG.
// find_blocks() has validated the codes, and says where each block starts. So blocks that are not
// wanted cost nothing more, and several are decoded at once, without a branch at their ends.
#include <algorithm>

#include "formats/common/cpu_dispatch.h"
#include "formats/jpeg/baseline.h"
#include "formats/jpeg/dc_reader.h"

namespace shard::jpeg {
namespace {

constexpr std::size_t parallel_blocks = 8;
/// Their coefficients stay in the L1 cache beside the table.
constexpr std::size_t batch_blocks = 160;

/// How far a block has been decoded.
struct Cursor {
  std::uint32_t bit;
  std::uint32_t coefficient;

  [[nodiscard]] bool has_ended() const { return coefficient >= last_coefficient; }
};

/// Blocks of one component. After them is room for those that the parallel decoding starts in vain.
struct BlockBatch {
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

SHARD_KERNEL void read_batch(const SymbolTable& table, const char* data, BlockBatch& batch) {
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
  CoefficientReader(const Structure& structure, const SymbolTables& tables,
                    const SeekPoints& points, const McuArea& area,
                    const std::array<Coefficients, 3>& wanted, const BlockSink& take)
      : structure_(structure),
        mcu_(tables.entries()),
        positions_(blocks_of_mcu(structure)),
        mcus_per_row_(points.empty() ? mcus_per_row(structure) : area.left + area.columns),
        area_(area),
        wanted_(wanted),
        take_(take),
        dc_reader_(points.empty() ? DcReader(tables, structure.scans[0].restart_interval)
                                  : DcReader(tables, mcus_per_row_, &points)) {}

  void read(const FoundMcus& found) {
    dc_ = dc_reader_.read(found);
    for (std::size_t block = 0; block < mcu_.size(); ++block) {
      const std::size_t component = mcu_[block].component;
      if (wanted_.at(component) == Coefficients::none) continue;
      read_area(found, block);
      if (block + 1 == mcu_.size() || mcu_[block + 1].component != component) flush(found, block);
    }
  }

 private:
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
    if (wants_all) dispatch<read_batch>(*mcu_[block].ac, found.data.data(), batch_);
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
  DcReader dc_reader_;
  std::span<const std::int16_t> dc_;
  BlockBatch batch_;
};

}  // namespace

bool read_coefficients(const Structure& structure, const McuArea& area,
                       const std::array<Coefficients, 3>& wanted, const BlockSink& take,
                       std::string_view seek_points) {
  SymbolTables tables;
  if (!has_baseline_scan(structure) || !tables.build(structure)) return false;
  const SeekPoints points = parse_seek_points(structure, seek_points);
  CoefficientReader reader(structure, tables, points, area, wanted, take);
  const auto read = [&](const FoundMcus& found) { reader.read(found); };
  if (!points.empty()) return find_blocks_in_rows(structure, points, area, read);
  const std::uint64_t row = mcus_per_row(structure);
  return find_blocks(structure, (area.top * row) + area.left,
                     ((area.top + area.rows - 1) * row) + area.left + area.columns, read);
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
