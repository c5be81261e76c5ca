#include "formats/common/crc32c.h"

#include <isa-l/crc.h>

#include <algorithm>
#include <array>

namespace shard {
namespace {

// Polynomials are bit-reflected, as the checksum itself is: the top bit stands for 1.
constexpr std::uint32_t polynomial = 0x82F63B78;
constexpr std::uint32_t one = 0x80000000;
constexpr std::uint32_t x_to_the_8 = one >> 8;

using Table = std::array<std::uint32_t, 256>;

/// reduction[n][b] is the byte b followed by n zero bytes, times x^32, modulo the polynomial.
constexpr std::array<Table, 4> reduction = [] {
  std::array<Table, 4> tables{};
  for (std::uint32_t byte = 0; byte < 256; ++byte) {
    std::uint32_t value = byte;
    for (Table& table : tables) {
      for (int bit = 0; bit < 8; ++bit) value = (value >> 1) ^ ((value & 1) * polynomial);
      table[byte] = value;
    }
  }
  return tables;
}();

/// Carry-less multiplication from ordinary ones: with only every fourth bit set in each factor,
/// carries stay in the bits between, which the mask removes.
constexpr std::uint64_t carryless_product(std::uint32_t a, std::uint32_t b) {
  constexpr std::uint64_t every_fourth = 0x1111111111111111;
  std::uint64_t product = 0;
  for (unsigned lane = 0; lane < 4; ++lane) {
    std::uint64_t sum = 0;
    for (unsigned i = 0; i < 4; ++i) {
      sum ^= (a & (every_fourth << i)) * (b & (every_fourth << ((lane - i) % 4)));
    }
    product |= sum & (every_fourth << lane);
  }
  return product;
}

constexpr std::uint32_t multiply(std::uint32_t a, std::uint32_t b) {
  const std::uint64_t product = carryless_product(a, b) << 1;
  return static_cast<std::uint32_t>(product >> 32) ^ reduction[3][product & 255] ^
         reduction[2][(product >> 8) & 255] ^ reduction[1][(product >> 16) & 255] ^
         reduction[0][(product >> 24) & 255];
}

/// powers[n][b] is x^(8 * b * 256^n): one factor for each byte of a length.
constexpr std::array<Table, 8> powers = [] {
  std::array<Table, 8> tables{};
  std::uint32_t base = x_to_the_8;
  for (Table& table : tables) {
    table[0] = one;
    for (std::size_t i = 1; i < table.size(); ++i) table[i] = multiply(table[i - 1], base);
    base = multiply(table.back(), base);
  }
  return tables;
}();

}  // namespace

std::uint32_t crc32c(Bytes bytes, std::uint32_t before) {
  // ISA-L inverts nothing, counts in `int`, and does not write through its pointer.
  constexpr std::size_t max_step = std::size_t{1} << 30;
  std::uint32_t state = ~before;
  while (!bytes.empty()) {
    const std::size_t step = std::min(bytes.size(), max_step);
    auto* data = reinterpret_cast<unsigned char*>(const_cast<std::byte*>(bytes.data()));
    state = crc32_iscsi(data, static_cast<int>(step), state);
    bytes = bytes.subspan(step);
  }
  return ~state;
}

std::uint32_t crc32c_join(std::uint32_t first, std::uint32_t second, std::uint64_t second_bytes) {
  for (std::size_t n = 0; second_bytes != 0; ++n, second_bytes >>= 8) {
    if (const std::size_t byte = second_bytes & 255; byte != 0) {
      first = multiply(first, powers[n][byte]);
    }
  }
  return first ^ second;
}

}  // namespace shard
