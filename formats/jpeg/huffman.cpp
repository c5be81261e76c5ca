#include "formats/jpeg/huffman.h"

#include <algorithm>
#include <span>

namespace shard::jpeg {
namespace {

constexpr unsigned max_code_bits = 16;
constexpr unsigned sixteen_zeros = 0xF0;

Stride stride_of(unsigned symbol, unsigned length, bool is_ac) {
  const unsigned value_bits = symbol & 15;
  const bool ends_block = is_ac && value_bits == 0 && symbol != sixteen_zeros;
  return Stride::of(length + value_bits, ends_block ? Stride::ends_block + 1 : (symbol >> 4) + 1);
}

}  // namespace

bool SkipTable::build(HuffmanTable table, bool is_ac) {
  if (table.size() <= max_code_bits) return false;
  singles_.fill({});
  count_ = 0;
  unsigned value = 0;
  for (unsigned length = 1; length <= max_code_bits; ++length, value <<= 1) {
    for (unsigned left = static_cast<unsigned char>(table[length - 1]); left > 0; --left, ++value) {
      const unsigned symbol = static_cast<unsigned char>(table[max_code_bits + count_]);
      // No code may be all ones, which is what pads the data.
      if (value + 1 >= 1U << length || (!is_ac && symbol > 15)) return false;
      const Stride stride = stride_of(symbol, length, is_ac);
      codes_[count_++] = {length, value, stride};
      if (length > single_bits) continue;
      const unsigned spare = single_bits - length;
      std::fill_n(&singles_[value << spare], 1U << spare, stride);
    }
  }
  for (unsigned width = 1; is_ac && width <= group_bits; ++width) build_groups(width);
  return true;
}

/// A group is its first symbol plus the group in the bits that remain, which is known already.
void SkipTable::build_groups(unsigned width) {
  Stride* out = &groups_[std::size_t{1} << width];
  Stride* const end = out + (std::size_t{1} << width);
  for (const Code& code : std::span(codes_).first(count_)) {
    if (code.length > width) break;
    const std::size_t entries = std::size_t{1} << (width - code.length);
    if (code.stride.bits() >= width || code.stride.coefficients() > Stride::ends_block) {
      out = std::fill_n(out, entries, code.stride);
      continue;
    }
    const std::size_t rests = std::size_t{1} << (width - code.stride.bits());
    for (std::size_t done = 0; done < entries; done += rests) {
      out = std::transform(&groups_[rests], &groups_[2 * rests], out,
                           [first = code.stride](Stride rest) {
                             return Stride{static_cast<std::uint16_t>(first.packed + rest.packed)};
                           });
    }
  }
  std::fill(out, end, width == group_bits ? Stride::of(0, 100) : Stride{});
}

Stride SkipTable::one_long(std::uint64_t window) const {
  const auto codes = std::span(codes_).first(count_);
  const auto code = std::ranges::partition_point(
      codes, [&](const Code& other) { return other.value < window >> (64 - other.length); });
  return code == codes.end() ? Stride{} : code->stride;
}

}  // namespace shard::jpeg
