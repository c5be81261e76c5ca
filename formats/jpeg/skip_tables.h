// SkipTables: a state machine that passes over a baseline scan's Huffman codes, several at a time,
// without decoding their values and without a branch at the end of a block.
#pragma once

#include <memory>

#include "formats/common/cpu_dispatch.h"
#include "formats/jpeg/baseline_scan.h"
#include "formats/jpeg/huffman.h"

namespace shard::jpeg {

/// The bits and coefficients that one or more symbols consume, value bits included.
struct SkipStep {
  /// Added to `coefficients` by an end-of-block symbol.
  static constexpr unsigned ends_block = 128;

  std::uint8_t bits;  ///< Both are 0 if the table has no entry: ask SkipTables::slow_step().
  std::uint8_t coefficients;
};

/// The states, by number. Each is a block of the MCU, and how many of its coefficients are passed.
/// An array for each field lets the CPU use a field as an operand, without computing its address.
struct SkipStates {
  static constexpr std::size_t per_block = SkipStep::ends_block + block_coefficients;
  template <class Field>
  using Each = std::array<Field, max_mcu_blocks * per_block>;

  Each<const SkipStep*> steps;     ///< Indexed by the next bits of the data.
  Each<std::uint8_t> shift;        ///< 64 minus the number of those bits.
  Each<std::uint32_t> origin;      ///< The next state is this plus the step's coefficients.
  Each<std::uint32_t> new_blocks;  ///< 1 if the step to this state ended a block, otherwise 0.
};

class SkipTables {
 public:
  /// The most bits that an entry of a table consumes, and that it is indexed by.
  static constexpr unsigned max_step_bits = 22;
  static constexpr unsigned max_index_bits = 12;

  /// Returns false if libjpeg would refuse one of the scan's Huffman tables.
  bool build(const Structure& structure);

  /// The number of blocks after which the same Huffman tables follow in the same order.
  [[nodiscard]] std::size_t period() const { return blocks_.size(); }
  /// The state before a block's first symbol, given the number of blocks before it.
  [[nodiscard]] std::uint32_t start_of(std::size_t block) const {
    return static_cast<std::uint32_t>(block % period() * SkipStates::per_block);
  }
  [[nodiscard]] const SkipStates& states() const { return states_; }

  /// The step for a long code at the top of `window`. For an invalid code, or in a block with too
  /// many coefficients, sets `is_invalid` and gives a step that ends the block.
  SkipStep slow_step(std::size_t state, std::uint64_t window, bool& is_invalid) const;

 private:
  static constexpr unsigned single_bits = 9;

  /// The steps for one Huffman table.
  struct StepTable {
    bool build(HuffmanTable table, bool is_ac, unsigned group_bits);
    void build_groups(unsigned width);

    HuffmanCodes codes;
    std::array<SkipStep, 1 << single_bits> singles;
    /// For an AC table: all symbols whose codes lie in the next n bits. That table starts at 2^n.
    std::array<SkipStep, 2 << max_index_bits> groups;
  };

  void build_states(std::size_t block, unsigned group_bits);

  McuTables<StepTable> tables_;
  std::span<const McuTables<StepTable>::BlockTables> blocks_;
  SkipStates states_;
};

}  // namespace shard::jpeg
