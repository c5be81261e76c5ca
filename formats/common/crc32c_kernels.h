// The arithmetic behind crc32c.h, and its implementations. All give the same results.
#pragma once

#include <cstdint>

#include "formats/common/bytes.h"

namespace shard::crc_kernels {

// Polynomials are bit-reflected, as the checksum itself is: the top bit stands for 1.
inline constexpr std::uint32_t polynomial = 0x82F63B78;
inline constexpr std::uint32_t one = 0x80000000;

/// Modulo the polynomial.
constexpr std::uint32_t multiply(std::uint32_t a, std::uint32_t b) {
  std::uint32_t product = 0;
  for (; a != 0; a <<= 1) {
    product ^= (a >> 31) * b;
    b = (b >> 1) ^ ((b & 1) * polynomial);
  }
  return product;
}

constexpr std::uint32_t x_to_the(std::uint64_t exponent) {
  std::uint32_t power = one;
  for (std::uint32_t square = one >> 1; exponent != 0; exponent >>= 1) {
    if ((exponent & 1) != 0) power = multiply(power, square);
    square = multiply(square, square);
  }
  return power;
}

/// Advances the register, which is the checksum inverted.
std::uint32_t update_by_isal(std::uint32_t state, Bytes bytes);

struct Kernel {
  std::uint32_t (*update)(std::uint32_t state, Bytes bytes) = update_by_isal;
  std::uint32_t (*multiply)(std::uint32_t a, std::uint32_t b) = crc_kernels::multiply;
};

/// The defaults, but for whatever this CPU has a faster way to do.
Kernel fastest();

}  // namespace shard::crc_kernels
