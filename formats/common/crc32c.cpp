// Computes and joins CRC32C checksums, with the fastest kernel that this CPU has.
#include "formats/common/crc32c.h"

#include <isa-l/crc.h>

#include <algorithm>
#include <array>

#include "formats/common/crc32c_kernels.h"

namespace shard {
namespace {

const crc_kernels::Kernel& kernel() {
  static const crc_kernels::Kernel chosen = crc_kernels::fastest();
  return chosen;
}

/// powers[n][b] is x^(8 * b * 256^n): one factor for each byte of a length.
constexpr auto powers = [] {
  std::array<std::array<std::uint32_t, 256>, 8> tables{};
  std::uint32_t base = crc_math::x_to_the(8);
  for (auto& table : tables) {
    std::uint32_t power = crc_math::one;
    for (std::uint32_t& entry : table) {
      entry = power;
      power = crc_math::multiply(power, base);
    }
    base = power;
  }
  return tables;
}();

}  // namespace

std::uint32_t crc_kernels::update_by_isal(std::uint32_t state, Bytes bytes) {
  // ISA-L counts in `int`, and does not write through its pointer.
  constexpr std::size_t max_step = std::size_t{1} << 30;
  while (!bytes.empty()) {
    const std::size_t step = std::min(bytes.size(), max_step);
    auto* data = reinterpret_cast<unsigned char*>(const_cast<std::byte*>(bytes.data()));
    state = crc32_iscsi(data, static_cast<int>(step), state);
    bytes = bytes.subspan(step);
  }
  return state;
}

std::uint32_t crc32c(Bytes bytes, std::uint32_t before) { return ~kernel().update(~before, bytes); }

std::uint32_t crc32c_join(std::uint32_t first, std::uint32_t second, std::uint64_t second_bytes) {
  for (std::size_t n = 0; second_bytes != 0; ++n, second_bytes >>= 8) {
    if (const std::size_t byte = second_bytes & 255; byte != 0) {
      first = kernel().multiply(first, powers[n][byte]);
    }
  }
  return first ^ second;
}

}  // namespace shard
