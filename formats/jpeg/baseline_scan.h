// Bit-level access to a baseline JPEG's scan, shared by the validator and the coefficient decoder.
#pragma once

#include <functional>
#include <memory>
#include <utility>

#include "formats/common/bytes.h"
#include "formats/common/cpu_dispatch.h"
#include "formats/jpeg/scan_data.h"

namespace shard::jpeg {

inline constexpr std::size_t max_mcu_blocks = 6;
/// A block has a DC symbol and an end at least, and 64 symbols of 31 bits at most.
inline constexpr std::uint8_t min_block_bits = 2;
inline constexpr std::size_t max_block_bytes = 256;

/// Whether the file is regular and has one baseline scan, of grey or of colour with the usual
/// subsampling. The functions below are for such files only.
bool has_baseline_scan(const Structure& structure);

struct BlockPosition {
  std::size_t component = 0;
  unsigned column = 0;
  unsigned row = 0;
};

/// The blocks of an MCU, in the order of the data.
std::vector<BlockPosition> blocks_of_mcu(const Structure& structure);

/// A component's blocks in each MCU, horizontally and vertically.
std::pair<unsigned, unsigned> sampling_of(const Structure& structure, std::size_t component);

std::uint64_t mcus_per_row(const Structure& structure);
std::uint64_t mcu_rows(const Structure& structure);

/// The Huffman tables for each block of an MCU, each built once however many blocks share it.
template <class Table>
class McuTables {
 public:
  struct BlockTables {
    const Table* dc;
    const Table* ac;
    std::size_t component;
  };

  /// Returns false if libjpeg would refuse a table. `options` go to Table::build().
  bool build(const Structure& structure, auto... options) {
    for (const BlockPosition& position : blocks_of_mcu(structure)) {
      const ScanComponent& component = structure.scans[0].components[position.component];
      const BlockTables entry{get(component.dc, false, options...),
                              get(component.ac, true, options...), position.component};
      if (entry.dc == nullptr || entry.ac == nullptr) return false;
      entries_.push_back(entry);
    }
    return true;
  }

  [[nodiscard]] std::span<const BlockTables> entries() const { return entries_; }

 private:
  const Table* get(HuffmanTable table, bool is_ac, auto... options) {
    for (const auto& [known, built] : built_) {
      if (known == table.data()) return built.get();
    }
    auto built = std::make_unique_for_overwrite<Table>();
    if (!built->build(table, is_ac, options...)) return nullptr;
    return built_.emplace_back(table.data(), std::move(built)).second.get();
  }

  std::vector<std::pair<const char*, std::unique_ptr<Table>>> built_;
  std::vector<BlockTables> entries_;
};

}  // namespace shard::jpeg
