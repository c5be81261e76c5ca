#include "formats/jpeg/skip_table.h"

#include <algorithm>

namespace shard::jpeg {
namespace {

Stride stride_of(const HuffmanCode& code) {
  return Stride::of(unsigned{code.length} + code.value_bits,
                    code.coefficients + (code.ends_block ? Stride::ends_block : 0));
}

}  // namespace

bool SkipTable::build(HuffmanTable table, bool is_ac) {
  if (!codes_.build(table, is_ac)) return false;
  Stride* out = singles_.data();
  for (const HuffmanCode& code : codes_.all()) {
    if (code.length > single_bits) break;
    out = std::fill_n(out, 1U << (single_bits - code.length), stride_of(code));
  }
  std::fill(out, singles_.data() + singles_.size(), Stride{});
  for (unsigned width = 1; is_ac && width <= group_bits; ++width) build_groups(width);
  return true;
}

/// A group is its first symbol plus the group in the bits that remain, which is known already.
void SkipTable::build_groups(unsigned width) {
  Stride* out = &groups_[std::size_t{1} << width];
  Stride* const end = out + (std::size_t{1} << width);
  for (const HuffmanCode& code : codes_.all()) {
    if (code.length > width) break;
    const Stride first = stride_of(code);
    const std::size_t entries = std::size_t{1} << (width - code.length);
    if (first.bits() >= width || code.ends_block) {
      out = std::fill_n(out, entries, first);
      continue;
    }
    const std::size_t rests = std::size_t{1} << (width - first.bits());
    for (std::size_t done = 0; done < entries; done += rests) {
      out = std::transform(&groups_[rests], &groups_[2 * rests], out, [first](Stride rest) {
        return Stride{static_cast<std::uint16_t>(first.packed + rest.packed)};
      });
    }
  }
  std::fill(out, end, width == group_bits ? Stride::of(0, 100) : Stride{});
}

Stride SkipTable::one_long(std::uint64_t window) const {
  const HuffmanCode* code = codes_.find(window);
  return code == nullptr ? Stride{} : stride_of(*code);
}

}  // namespace shard::jpeg
