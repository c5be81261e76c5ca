// Skips over a scan's Huffman codes, several at a time, without decoding their values.
#include <algorithm>

#include "formats/common/cpu_dispatch.h"
#include "formats/jpeg/baseline.h"
#include "formats/jpeg/baseline_scan.h"
#include "formats/jpeg/huffman.h"

namespace shard::jpeg {
namespace {

/// The bits and coefficients that one or more symbols consume, value bits included.
struct SkipStep {
  /// Added to `coefficients` by an end-of-block symbol, which itself counts as one.
  static constexpr unsigned ends_block = 256;

  /// The low six bits hold the bit count, so it serves directly as a shift count. Steps can be
  /// added.
  std::uint16_t packed;

  static constexpr SkipStep of(unsigned bits, unsigned coefficients) {
    return {static_cast<std::uint16_t>(bits | (coefficients << 6))};
  }
  [[nodiscard]] constexpr unsigned bits() const { return packed & 63U; }
  [[nodiscard]] constexpr unsigned coefficients() const { return packed >> 6U; }
};

SkipStep step_of(const HuffmanCode& code) {
  return SkipStep::of(unsigned{code.length} + code.value_bits,
                      code.coefficients + (code.ends_block ? SkipStep::ends_block : 0));
}

class SkipTable {
 public:
  /// Returns false for a table that libjpeg would refuse.
  bool build(HuffmanTable table, bool is_ac) {
    if (!codes_.build(table, is_ac)) return false;
    SkipStep* out = singles_.data();
    for (const HuffmanCode& code : codes_.all()) {
      if (code.length > single_bits) break;
      out = std::fill_n(out, 1U << (single_bits - code.length), step_of(code));
    }
    std::fill(out, singles_.data() + singles_.size(), SkipStep{});
    for (unsigned width = 1; is_ac && width <= group_bits; ++width) build_groups(width);
    return true;
  }

  /// The first symbol in `window`, whose top bit is the stream's next. Has 0 bits if there is none.
  [[nodiscard]] SkipStep one(std::uint64_t window) const {
    const SkipStep stride = singles_[window >> (64 - single_bits)];
    return stride.packed != 0 ? stride : one_long(window);
  }

  /// For an AC table: every symbol whose code lies in the next few bits, up to a block's end. If no
  /// code fits, the step has more coefficients than a block does.
  [[nodiscard]] SkipStep many(std::uint64_t window) const {
    return groups_[(std::size_t{1} << group_bits) + (window >> (64 - group_bits))];
  }

 private:
  static constexpr unsigned single_bits = 9;
  static constexpr unsigned group_bits = 12;

  [[nodiscard]] SkipStep one_long(std::uint64_t window) const {
    const HuffmanCode* code = codes_.find(window);
    return code == nullptr ? SkipStep{} : step_of(*code);
  }

  /// A group is its first symbol plus the group of the remaining bits, which is already built.
  void build_groups(unsigned width) {
    SkipStep* out = &groups_[std::size_t{1} << width];
    SkipStep* const end = out + (std::size_t{1} << width);
    for (const HuffmanCode& code : codes_.all()) {
      if (code.length > width) break;
      const SkipStep first = step_of(code);
      const std::size_t entries = std::size_t{1} << (width - code.length);
      if (first.bits() >= width || code.ends_block) {
        out = std::fill_n(out, entries, first);
        continue;
      }
      const std::size_t rests = std::size_t{1} << (width - first.bits());
      for (std::size_t done = 0; done < entries; done += rests) {
        out = std::transform(&groups_[rests], &groups_[2 * rests], out, [first](SkipStep rest) {
          return SkipStep{static_cast<std::uint16_t>(first.packed + rest.packed)};
        });
      }
    }
    std::fill(out, end, width == group_bits ? SkipStep::of(0, 100) : SkipStep{});
  }

  // Left uninitialised, as build() runs for every image and writes all that is read.
  HuffmanCodes codes_;
  std::array<SkipStep, 1 << single_bits> singles_;
  std::array<SkipStep, 2 << group_bits> groups_;  ///< The table for n bits starts at 2^n.
};

using SkipTables = McuTables<SkipTable>;

SHARD_KERNEL bool skip_block(BitReader& reader, const SkipTables::BlockTables& tables) {
  SkipStep stride = tables.dc->one(reader.window());
  if (stride.bits() == 0) return false;
  unsigned done = 1;
  do {
    reader.take(stride.bits());
    stride = tables.ac->many(reader.window());
    if (done + stride.coefficients() >= block_coefficients) [[unlikely]] {
      // A block that fills up has no end symbol, so the group may reach into the next block.
      if ((done + stride.coefficients()) % SkipStep::ends_block > block_coefficients) {
        stride = tables.ac->one(reader.window());
        if (stride.bits() == 0) return false;
      }
    }
    done += stride.coefficients();
  } while (done < block_coefficients);
  reader.take(stride.bits());
  return done % SkipStep::ends_block <= block_coefficients;
}

SHARD_KERNEL bool has_exact_mcus(std::string_view data, std::uint64_t mcus,
                                 std::span<const SkipTables::BlockTables> blocks) {
  BitReader reader(data);
  for (; mcus > 0; --mcus) {
    for (const SkipTables::BlockTables& tables : blocks) {
      if (!skip_block(reader, tables) || reader.has_overrun()) return false;
    }
  }
  return reader.is_used_up();
}

}  // namespace

bool is_certainly_decodable(const Structure& structure) {
  SkipTables tables;
  return has_baseline_scan(structure) && tables.build(structure) &&
         for_each_interval(structure.scans[0], mcus_per_row(structure) * mcu_rows(structure),
                           [&](std::string_view data, std::uint64_t mcus) {
                             return dispatch<has_exact_mcus>(data, mcus, tables.entries());
                           });
}

}  // namespace shard::jpeg
