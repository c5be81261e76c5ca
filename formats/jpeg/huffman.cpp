// Builds the canonical Huffman codes from a JPEG table's code counts and symbols.
#include "formats/jpeg/huffman.h"

namespace shard::jpeg {

bool HuffmanCodes::build(HuffmanTable table, bool is_ac) {
  constexpr unsigned sixteen_zeros = 0xF0;
  if (table.size() <= max_code_bits) return false;
  count_ = 0;
  unsigned value = 0;
  for (unsigned length = 1; length <= max_code_bits; ++length, value <<= 1) {
    for (unsigned left = static_cast<unsigned char>(table[length - 1]); left > 0; --left, ++value) {
      const unsigned symbol = static_cast<unsigned char>(table[max_code_bits + count_]);
      // No code may be all ones, which is what pads the data.
      if (value + 1 >= 1U << length || (!is_ac && symbol > 15)) return false;
      const bool ends_block = is_ac && symbol % 16 == 0 && symbol != sixteen_zeros;
      codes_[count_++] = {
          .value = static_cast<std::uint16_t>(value),
          .length = static_cast<std::uint8_t>(length),
          .value_bits = static_cast<std::uint8_t>(symbol % 16),
          .coefficients = static_cast<std::uint8_t>(ends_block ? 1 : (symbol / 16) + 1),
          .ends_block = ends_block};
    }
    limits_[length - 1] = static_cast<std::uint16_t>(value << (max_code_bits - length));
    offsets_[length - 1] = static_cast<unsigned>(count_) - value;
  }
  return true;
}

const HuffmanCode* HuffmanCodes::find(std::uint64_t window) const {
  const auto top = static_cast<std::uint16_t>(window >> (64 - max_code_bits));
  std::uint16_t shorter = 0;  // counted without a branch, which would be mispredicted
#pragma GCC unroll 1
  for (const std::uint16_t limit : limits_)
    shorter = static_cast<std::uint16_t>(shorter + (limit <= top ? 1 : 0));
  if (shorter == max_code_bits) return nullptr;
  return &codes_[offsets_[shorter] + (unsigned{top} >> (max_code_bits - 1 - shorter))];
}

}  // namespace shard::jpeg
