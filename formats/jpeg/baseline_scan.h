// Bit-level access to a baseline JPEG's scan, shared by the validator and the coefficient decoder.
#pragma once

#include <functional>
#include <memory>
#include <utility>

#include "formats/common/bytes.h"
#include "formats/jpeg/structure.h"

namespace shard::jpeg {

/// Reads data from for_each_interval(), which pads it: check has_overrun() only once per block.
class BitReader {
 public:
  explicit BitReader(std::string_view data) : next_(data.data()), end_(data.data() + data.size()) {
    refill();
  }

  /// At least 25 bits are valid, the next one on top.
  [[nodiscard]] std::uint64_t window() const { return window_; }

  /// Takes 1 to 31 bits. Refilling before the shift keeps the refill off the critical path between
  /// table look-ups.
  std::uint64_t take(unsigned bits) {
    refill();
    const std::uint64_t taken = window_ >> (-bits % 64);
    window_ <<= bits;
    valid_ -= bits;
    return taken;
  }

  [[nodiscard]] bool has_overrun() const { return bits_left() < 0; }
  /// Whether nothing is left but the padding of the last byte.
  [[nodiscard]] bool is_used_up() const { return bits_left() >= 0 && bits_left() < 8; }

 private:
  [[nodiscard]] std::ptrdiff_t bits_left() const {
    return (8 * (end_ - next_)) + static_cast<std::ptrdiff_t>(valid_);
  }

  void refill() {
    window_ |= __builtin_bswap64(load<std::uint64_t>(next_)) >> valid_;
    next_ += (63 - valid_) / 8;
    valid_ |= 56;
  }

  const char* next_;
  const char* end_;
  std::uint64_t window_ = 0;
  std::size_t valid_ = 0;
};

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

/// Calls `take` with the bits of each restart interval, and the number of MCUs they should hold.
/// Returns false as soon as `take` does, or if a restart marker is out of sequence.
bool for_each_interval(const Structure& structure,
                       const std::function<bool(std::string_view data, std::uint64_t mcus)>& take);

/// The Huffman tables for each block of an MCU, each built once however many blocks share it.
template <class Table>
class McuTables {
 public:
  struct BlockTables {
    const Table* dc;
    const Table* ac;
    std::size_t component;
  };

  /// Returns false if libjpeg would refuse a table.
  bool build(const Structure& structure) {
    for (const BlockPosition& position : blocks_of_mcu(structure)) {
      const ScanComponent& component = structure.scans[0].components[position.component];
      const BlockTables entry{get(component.dc, false), get(component.ac, true),
                              position.component};
      if (entry.dc == nullptr || entry.ac == nullptr) return false;
      entries_.push_back(entry);
    }
    return true;
  }

  [[nodiscard]] std::span<const BlockTables> entries() const { return entries_; }

 private:
  const Table* get(HuffmanTable table, bool is_ac) {
    for (const auto& [known, built] : built_) {
      if (known == table.data()) return built.get();
    }
    auto built = std::make_unique_for_overwrite<Table>();
    if (!built->build(table, is_ac)) return nullptr;
    return built_.emplace_back(table.data(), std::move(built)).second.get();
  }

  std::vector<std::pair<const char*, std::unique_ptr<Table>>> built_;
  std::vector<BlockTables> entries_;
};

}  // namespace shard::jpeg
