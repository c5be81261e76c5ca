// Crc16Check: tells whether bytes end in their own CRC-16, as FLAC and MP3 compute it.
#pragma once

#include <bit>

#include "formats/common/bytes.h"

namespace shard::recording {

/// The polynomial 0x8005 is (x + 1)(x^15 + x + 1). So the bytes pass if their parity is even, and
/// they are a multiple of the second factor. Its fourth power, x^60 + x^4 + 1, takes seven bytes
/// at a time with two shifts, which is several times as fast as tables.
class Crc16Check {
 public:
  void add(std::string_view bytes) {
    std::uint64_t rest = rest_;
    std::uint64_t parity = parity_;
    for (; bytes.size() >= 8; bytes.remove_prefix(7)) {
      const std::uint64_t word = __builtin_bswap64(load<std::uint64_t>(bytes.data())) >> 8;
      rest = shift_in<56>(rest, word);
      parity ^= word;
    }
    for (const char c : bytes) {
      rest = shift_in<8>(rest, static_cast<unsigned char>(c));
      parity ^= static_cast<unsigned char>(c);
    }
    rest_ = rest;
    parity_ = parity;
  }

  [[nodiscard]] bool matches() const {
    std::uint64_t rest = rest_;
    while (rest >> 15 != 0) rest = (rest & 0x7FFF) ^ (rest >> 15) ^ (rest >> 15 << 1);
    return rest == 0 && std::popcount(parity_) % 2 == 0;
  }

 private:
  template <unsigned Bits>
  static std::uint64_t shift_in(std::uint64_t rest, std::uint64_t word) {
    const std::uint64_t overflow = rest >> (60 - Bits);
    return (rest << (Bits + 4) >> 4) ^ word ^ overflow ^ (overflow << 4);
  }

  std::uint64_t rest_ = 0;  ///< Below 2^60.
  std::uint64_t parity_ = 0;
};

}  // namespace shard::recording
