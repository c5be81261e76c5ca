// Arithmetic modulo the CRC32C polynomial, for the host and for GPU kernels.
#pragma once

#include <cstdint>

#ifdef __CUDACC__
#define SHARD_HOST_DEVICE __host__ __device__
#else
#define SHARD_HOST_DEVICE
#endif

namespace shard::crc_math {

// Polynomials are bit-reflected, as the checksum itself is: the top bit stands for 1.
inline constexpr std::uint32_t polynomial = 0x82F63B78;
inline constexpr std::uint32_t one = 0x80000000;

SHARD_HOST_DEVICE constexpr std::uint32_t multiply(std::uint32_t a, std::uint32_t b) {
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

}  // namespace shard::crc_math
