// HuffmanCodes: the codes that one Huffman table of a baseline JPEG defines.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "formats/jpeg/structure.h"

namespace shard::jpeg {

inline constexpr unsigned block_coefficients = 64;

struct HuffmanCode {
  std::uint16_t value;
  std::uint8_t length;
  std::uint8_t value_bits;    ///< The bits that follow the code.
  std::uint8_t coefficients;  ///< The run of zeros that it encodes, plus one.
  bool ends_block;
};

class HuffmanCodes {
 public:
  /// Returns false for a table that libjpeg would refuse.
  bool build(HuffmanTable table, bool is_ac);

  /// Sorted by length, and so also by left-aligned value.
  [[nodiscard]] std::span<const HuffmanCode> all() const { return {codes_.data(), count_}; }

  /// The code that begins at the top of `window`, or null.
  [[nodiscard]] const HuffmanCode* find(std::uint64_t window) const;

 private:
  static constexpr unsigned max_code_bits = 16;

  // Left uninitialised, as build() runs for every image and writes all that is read.
  std::size_t count_;
  std::array<HuffmanCode, 256> codes_;
  /// For each length: the left-aligned value that follows its codes, and what turns a code into its
  /// index.
  std::array<std::uint16_t, max_code_bits> limits_;
  std::array<unsigned, max_code_bits> offsets_;
};

}  // namespace shard::jpeg
