// The x86-64 CRC32C kernel, which uses the CRC instruction and the carry-less multiplier at once.
// ISA-L keeps only one of the two units busy. Using both took Skylake from 18 to 25 GB/s.
#include "formats/common/crc32c_kernels.h"

#ifdef __x86_64__
#include <immintrin.h>

#include <algorithm>
#include <array>

#define SHARD_CLMUL [[gnu::target("avx2,pclmul")]]

namespace shard::crc_kernels {
namespace {

// A chunk has three segments for the CRC instruction, then one for four vector lanes. Each round
// advances all of them by a step.
constexpr std::size_t scalar_step = 24;
constexpr std::size_t vector_step = 64;
constexpr std::size_t round_bytes = (3 * scalar_step) + vector_step;
constexpr std::size_t min_rounds = 8;  // fewer do not pay for joining the segments
constexpr std::size_t max_rounds = 128;

/// For each number of rounds, the factors that shift each scalar segment to the end of the chunk.
constexpr auto shifts = [] {
  std::array<std::array<std::uint32_t, 3>, max_rounds + 1> table{};
  for (std::size_t segment = 0; segment < 3; ++segment) {
    const std::uint32_t round =
        crc_math::x_to_the(8 * (((2 - segment) * scalar_step) + vector_step));
    table[0][segment] = crc_math::one;
    for (std::size_t n = 1; n <= max_rounds; ++n) {
      table[n][segment] = crc_math::multiply(table[n - 1][segment], round);
    }
  }
  return table;
}();

SHARD_CLMUL std::uint32_t multiply_by_clmul(std::uint32_t a, std::uint32_t b) {
  const __m128i wide = _mm_clmulepi64_si128(_mm_cvtsi64_si128(a), _mm_cvtsi64_si128(b), 0);
  const std::uint64_t product = static_cast<std::uint64_t>(_mm_cvtsi128_si64(wide)) << 1;
  return _mm_crc32_u32(0, static_cast<std::uint32_t>(product)) ^
         static_cast<std::uint32_t>(product >> 32);
}

/// Carries `lane` forward by `bits`, onto `data`.
template <std::uint64_t bits>
SHARD_CLMUL __m128i fold(__m128i lane, __m128i data) {
  constexpr std::uint32_t for_first_half = crc_math::x_to_the(bits + 31);
  constexpr std::uint32_t for_second_half = crc_math::x_to_the(bits - 33);
  const __m128i factors = _mm_set_epi64x(for_second_half, for_first_half);
  return _mm_clmulepi64_si128(lane, factors, 0x00) ^ _mm_clmulepi64_si128(lane, factors, 0x11) ^
         data;
}

SHARD_CLMUL std::uint32_t update_chunk(std::uint32_t state, const std::byte* at,
                                       std::size_t rounds) {
  const std::size_t segment = rounds * scalar_step;
  const auto* vectors = reinterpret_cast<const __m128i*>(at + (3 * segment));
  std::array<std::uint64_t, 3> scalars{state, 0, 0};
  __m128i lanes[4] = {};  // std::array would drop the type's attributes
  for (const std::byte* end = at + segment; at != end; at += scalar_step) {
    for (__m128i& lane : lanes) lane = fold<8 * vector_step>(lane, _mm_loadu_si128(vectors++));
    for (std::size_t word = 0; word < scalar_step; word += 8) {
      for (std::size_t i = 0; i < 3; ++i) {
        scalars[i] = _mm_crc32_u64(scalars[i], load<std::uint64_t>(at + (i * segment) + word));
      }
    }
  }
  const __m128i rest = fold<256>(fold<128>(lanes[0], lanes[1]), fold<128>(lanes[2], lanes[3]));
  state = static_cast<std::uint32_t>(_mm_crc32_u64(
      _mm_crc32_u64(0, static_cast<std::uint64_t>(rest[0])), static_cast<std::uint64_t>(rest[1])));
  for (std::size_t i = 0; i < 3; ++i) {
    state ^= multiply_by_clmul(static_cast<std::uint32_t>(scalars[i]), shifts[rounds][i]);
  }
  return state;
}

SHARD_CLMUL std::uint32_t update_by_both_units(std::uint32_t state, Bytes bytes) {
  while (bytes.size() >= min_rounds * round_bytes) {
    const std::size_t rounds = std::min(bytes.size() / round_bytes, max_rounds);
    state = update_chunk(state, bytes.data(), rounds);
    bytes = bytes.subspan(rounds * round_bytes);
  }
  return update_by_isal(state, bytes);
}

}  // namespace

Kernel fastest() {
  Kernel kernel;
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("pclmul")) return kernel;
  kernel.multiply = multiply_by_clmul;
  // With 512-bit multipliers, ISA-L has a wider path of its own.
  if (!__builtin_cpu_supports("avx512f") || !__builtin_cpu_supports("vpclmulqdq")) {
    kernel.update = update_by_both_units;
  }
  return kernel;
}

}  // namespace shard::crc_kernels

#else

shard::crc_kernels::Kernel shard::crc_kernels::fastest() { return {}; }

#endif
