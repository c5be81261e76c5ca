// Walks the four kinds of progressive scan. All that one scan needs from those before it is which
// coefficients are non-zero, so a block is one 64-bit mask.
#include "formats/jpeg/progressive.h"

#include <bit>
#include <limits>
#include <memory>

#include "formats/jpeg/progressive_table.h"
#include "formats/jpeg/scan_data.h"

namespace shard::jpeg {
namespace {

/// A bit for each non-zero coefficient of a block, along the zigzag.
using BlockMask = std::uint64_t;

constexpr std::size_t libjpeg_max_mcu_blocks = 10;

SHARD_KERNEL bool walk_first_dc(std::string_view data, std::uint64_t mcus,
                                std::span<ProgressiveTable* const> tables) {
  BitReader reader(data);
  std::uint64_t largest_sum = 0;
  for (; mcus > 0; --mcus) {
    for (ProgressiveTable* table : tables) {
      const ProgressiveSymbol& symbol = table->find(reader.window());
      if (symbol.bits == 0) return false;
      reader.take(symbol.bits);
      largest_sum += symbol.value_mask;
    }
    if (reader.has_overrun()) return false;
  }
  // libjpeg fails if the sum of the differences overflows.
  return reader.is_used_up() && largest_sum <= std::numeric_limits<std::int32_t>::max();
}

/// Blocks hold few symbols, so the loop passes from one to the next without a branch.
SHARD_KERNEL bool walk_first_ac(std::string_view data, std::span<BlockMask> blocks,
                                const Scan& scan, ProgressiveTable& table) {
  BitReader reader(data);
  const std::size_t start = scan.first_coefficient - 1;
  const std::size_t last = scan.last_coefficient;
  std::size_t coefficient = start;
  std::size_t block = 0;
  while (block < blocks.size()) {
    const ProgressiveSymbol& symbol = table.find(reader.window());
    if (symbol.bits == 0 || reader.has_overrun()) return false;
    const std::size_t run = symbol.blocks_ended(reader.take(symbol.bits));
    coefficient += symbol.advance;
    if (coefficient % ProgressiveSymbol::ends_band > last) return false;
    blocks[block] |= BlockMask{symbol.sets} << (coefficient % 64);
    const std::size_t if_ended = -static_cast<std::size_t>(coefficient >= last);
    block += run & if_ended;
    coefficient ^= (coefficient ^ start) & if_ended;
  }
  return block == blocks.size() && reader.is_used_up();
}

/// Counts for one byte of a mask, packed eight to a word.
struct ByteCounts {
  std::uint64_t ones_before_zeros;  ///< For each zero bit, from the lowest: the set bits below it.
  std::uint64_t ones;               ///< All set bits, eight times over.
};

constexpr auto byte_counts = [] {
  std::array<ByteCounts, 256> table{};
  for (unsigned byte = 0; byte < table.size(); ++byte) {
    std::uint64_t ones = 0;
    for (unsigned bit = 0; bit < 8; ++bit) {
      if (((byte >> bit) & 1) != 0) {
        ++ones;
      } else {
        table.at(byte).ones_before_zeros |= ones << (8 * (bit - ones));
      }
    }
    table.at(byte).ones = ones * 0x0101010101010101;
  }
  return table;
}();

/// Walks one restart interval of a scan that refines AC coefficients. A symbol passes some zero
/// coefficients, and is followed by a correction bit for each non-zero one among them.
///
/// One step can skip thousands of bits, so this keeps a position instead of a BitReader.
class RefiningWalk {
 public:
  SHARD_KERNEL RefiningWalk(std::string_view data, const Scan& scan, ProgressiveTable& table)
      : data_(data),
        table_(table),
        first_(scan.first_coefficient),
        width_(scan.last_coefficient + 1 - first_) {}

  SHARD_KERNEL bool walk(std::span<BlockMask> blocks) {
    OnesBefore ones_before;
    for (std::size_t block = 0; block < blocks.size();) {
      const std::size_t run = walk_block(blocks[block], ones_before);
      if (run == 0 || run > blocks.size() - block) return false;
      // The other blocks of a run have only correction bits.
      for (const std::size_t next = block + run; ++block < next;)
        position_ += static_cast<std::size_t>(std::popcount(band_of(blocks[block])));
      if (position_ > 8 * data_.size()) return false;
    }
    return divide_up(position_, 8) == data_.size();
  }

 private:
  /// At index n: how many non-zero coefficients come before the nth zero one, counting from 1.
  using OnesBefore = std::array<std::uint8_t, 1 + block_coefficients>;

  /// Returns the count of all non-zero coefficients. Listing them for each block is as fast as
  /// x86's pdep for each symbol, which arm64 lacks and which is slow on AMD before Zen 3.
  SHARD_KERNEL static std::size_t count_ones(BlockMask band, OnesBefore& out) {
    std::uint64_t ones = 0;
#pragma GCC unroll 8
    for (std::size_t bit = 0; bit < block_coefficients; bit += 8) {
      const ByteCounts& counts = byte_counts[(band >> bit) % 256];
      const std::uint64_t eight = ones + counts.ones_before_zeros;
      std::memcpy(&out[1 + bit - (ones % 256)], &eight, sizeof eight);
      ones += counts.ones;
    }
    return ones % 256;
  }

  [[nodiscard]] SHARD_KERNEL BlockMask band_of(BlockMask block) const {
    return (block >> first_) & ((BlockMask{1} << width_) - 1);
  }

  /// Returns how many blocks the last symbol ends, or 0 if in doubt. Reads less than 200 bytes.
  SHARD_KERNEL std::size_t walk_block(BlockMask& block, OnesBefore& ones_before) {
    const BlockMask band = band_of(block);
    const std::size_t ones = count_ones(band, ones_before);
    const std::size_t zeros = width_ - ones;
    // A block needs no end symbol if its last coefficient is a zero that a symbol reaches.
    const std::size_t zeros_to_end = zeros + (band >> (width_ - 1));
    std::size_t passed = 0;
    std::size_t corrected = 0;
    BlockMask added = 0;  // bit 1 is the band's first coefficient
    std::uint64_t window = bits_at(data_.data(), position_);
    const ProgressiveSymbol* symbol = &table_.find(window);
    while ((passed += symbol->advance) < zeros_to_end) {
      const std::size_t before = ones_before[passed];
      const std::size_t step = symbol->bits - corrected + before;
      added |= BlockMask{symbol->sets} << (passed + before);
      corrected = before;
      position_ += step;
      // What is left of the old window finds the next symbol while the new one loads.
      const std::uint64_t rest = window << (step % 64);
      window = bits_at(data_.data(), position_);
      if (step + ProgressiveTable::lookup_bits <= loaded_bits) [[likely]] {
        symbol = &table_.find(rest, window);
      } else {
        symbol = &table_.find_slowly(window);
      }
    }
    if (symbol->bits == 0 || passed % ProgressiveSymbol::ends_band > zeros) return 0;
    position_ += symbol->bits + ones - corrected;
    block |= (added | (BlockMask{symbol->sets} << width_)) << (first_ - 1);
    return symbol->blocks_ended(window >> (64 - symbol->bits));
  }

  std::string_view data_;
  ProgressiveTable& table_;
  unsigned first_;
  unsigned width_;
  std::size_t position_ = 0;  ///< In bits.
};

SHARD_KERNEL bool walk_refining_ac(std::string_view data, std::span<BlockMask> blocks,
                                   const Scan& scan, ProgressiveTable& table) {
  return RefiningWalk(data, scan, table).walk(blocks);
}

class ProgressiveWalk {
 public:
  explicit ProgressiveWalk(const Structure& structure) : structure_(structure) {
    for (const FrameComponent& component : structure.components) {
      widest_ = std::max(widest_, component.horizontal);
      tallest_ = std::max(tallest_, component.vertical);
    }
  }

  /// libjpeg enlarges components only by whole factors.
  [[nodiscard]] bool has_valid_sampling() const {
    const auto divides = [](unsigned factor, unsigned most) {
      return most <= 4 && factor > 0 && most % factor == 0;
    };
    return std::ranges::all_of(structure_.components, [&](const FrameComponent& component) {
      return divides(component.horizontal, widest_) && divides(component.vertical, tallest_);
    });
  }

  bool walk(const Scan& scan) {
    return scan.first_coefficient == 0 ? walk_dc(scan) : walk_ac(scan);
  }

 private:
  /// In a scan of one component, each block is an MCU, and no blocks pad the image.
  [[nodiscard]] std::uint64_t mcus_of(const Scan& scan) const {
    const FrameComponent unit = scan.components.size() == 1
                                    ? structure_.components[scan.components[0].number]
                                    : FrameComponent();
    return divide_up(std::uint64_t{structure_.width} * unit.horizontal,
                     std::uint64_t{8} * widest_) *
           divide_up(std::uint64_t{structure_.height} * unit.vertical, std::uint64_t{8} * tallest_);
  }

  bool walk_dc(const Scan& scan) {
    // libjpeg does not find all components if they are in another order than in the frame.
    if (!std::ranges::is_sorted(scan.components, {}, &ScanComponent::number)) return false;
    std::vector<ProgressiveTable*> tables;  // for each block of an MCU
    for (const ScanComponent& component : scan.components) {
      ProgressiveTable& table = tables_.at(component.number);
      if (!scan.refines && !table.build(scan, component)) return false;
      const FrameComponent& frame = structure_.components[component.number];
      tables.insert(tables.end(),
                    scan.components.size() == 1 ? 1 : frame.horizontal * frame.vertical, &table);
    }
    return tables.size() <= libjpeg_max_mcu_blocks &&
           for_each_interval(scan, mcus_of(scan), [&](std::string_view data, std::uint64_t mcus) {
             // A refining scan has one bit for each block.
             return scan.refines ? data.size() == divide_up(mcus * tables.size(), 8)
                                 : dispatch<walk_first_dc>(data, mcus, tables);
           });
  }

  bool walk_ac(const Scan& scan) {
    ProgressiveTable& table = tables_[0];
    if (!table.build(scan, scan.components[0])) return false;
    // The DC scan came first and had a bit for each block, so a false header allocates nothing.
    std::vector<BlockMask>& masks = masks_.at(scan.components[0].number);
    masks.resize(mcus_of(scan));
    std::span<BlockMask> rest = masks;
    return for_each_interval(scan, masks.size(), [&](std::string_view data, std::uint64_t mcus) {
      const std::span<BlockMask> blocks = rest.first(mcus);
      rest = rest.subspan(mcus);
      return scan.refines ? dispatch<walk_refining_ac>(data, blocks, scan, table)
                          : dispatch<walk_first_ac>(data, blocks, scan, table);
    });
  }

  const Structure& structure_;
  unsigned widest_ = 1;  ///< The largest sampling factors.
  unsigned tallest_ = 1;
  std::array<ProgressiveTable, 3> tables_;
  std::array<std::vector<BlockMask>, 3> masks_;
};

}  // namespace

bool is_certainly_decodable_progressive(const Structure& structure) {
  if (!structure.is_regular || structure.coding != Coding::progressive || structure.arithmetic ||
      structure.scans.empty() ||
      (structure.components.size() != 1 && structure.components.size() != 3)) {
    return false;
  }
  const auto walker = std::make_unique<ProgressiveWalk>(structure);
  return walker->has_valid_sampling() &&
         std::ranges::all_of(structure.scans, [&](const Scan& scan) { return walker->walk(scan); });
}

}  // namespace shard::jpeg
