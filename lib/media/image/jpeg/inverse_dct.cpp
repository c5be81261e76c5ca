// The Arai-Agui-Nakajima inverse DCT, on four or eight columns at once.
// It needs frequency k scaled by cos(k pi / 16), which is also the effect of averaging two
// neighbours. So one table of factors serves every output size.
#include "media/image/jpeg/inverse_dct.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numbers>

#include "formats/common/cpu_dispatch.h"

namespace shard::image {
namespace {

using Floats4 = float __attribute__((vector_size(16)));
using Floats8 = float __attribute__((vector_size(32)));
using Words4 = std::int32_t __attribute__((vector_size(16)));
using Words8 = std::int32_t __attribute__((vector_size(32)));

/// cos(k pi / 16), written out since libraries round it differently.
constexpr std::array cosines{1.0F,        0.98078528F, 0.92387953F, 0.83146961F,
                             0.70710678F, 0.55557023F, 0.38268343F, 0.19509032F};
constexpr float root_two = std::numbers::sqrt2_v<float>;

/// As many columns as a vector holds, from `first` on.
template <class Floats, class Words>
SHARD_KERNEL void dequantise(const jpeg::DctBlock& block, const float* factors, std::size_t first,
                             Floats* rows) {
#pragma GCC unroll 8
  for (std::size_t y = 0; y < 8; ++y) {
    Words row;
    Floats factor;
    for (std::size_t x = 0; x < sizeof row / sizeof(std::int32_t); ++x)
      row[x] = block[(8 * y) + first + x];
    std::memcpy(&factor, factors + (8 * y) + first, sizeof factor);
    rows[y] = __builtin_convertvector(row, Floats) * factor;
  }
}

/// Eight frequencies to eight samples, in place.
template <class Floats>
SHARD_KERNEL void to_eight(Floats* f) {
  const Floats sum04 = f[0] + f[4];
  const Floats gap04 = f[0] - f[4];
  const Floats sum26 = f[2] + f[6];
  const Floats rotated26 = ((f[2] - f[6]) * root_two) - sum26;
  const Floats even[4] = {sum04 + sum26, gap04 + rotated26, gap04 - rotated26, sum04 - sum26};

  const Floats sum17 = f[1] + f[7];
  const Floats gap17 = f[1] - f[7];
  const Floats sum53 = f[5] + f[3];
  const Floats gap53 = f[5] - f[3];
  const Floats shared = (gap17 + gap53) * (2 * cosines[2]);
  Floats odd[4];
  odd[0] = sum17 + sum53;
  odd[1] = shared - (gap53 * (2 * (cosines[2] + cosines[6]))) - odd[0];
  odd[2] = ((sum17 - sum53) * root_two) - odd[1];
  odd[3] = shared - (gap17 * (2 * (cosines[2] - cosines[6]))) - odd[2];
  for (std::size_t i = 0; i < 4; ++i) {
    f[i] = even[i] + odd[i];
    f[7 - i] = even[i] - odd[i];
  }
}

/// Eight frequencies to the four means of pairs. On that grid frequency 8 - k is minus frequency k.
template <class Floats>
SHARD_KERNEL void to_four(Floats* f) {
  const Floats first = f[1] - f[7];
  const Floats second = (f[2] - f[6]) * cosines[4];
  const Floats third = f[3] - f[5];
  const Floats even[2] = {f[0] + second, f[0] - second};
  const Floats odd[2] = {(first * cosines[2]) + (third * cosines[6]),
                         (first * cosines[6]) - (third * cosines[2])};
  for (std::size_t i = 0; i < 2; ++i) {
    f[i] = even[i] + odd[i];
    f[3 - i] = even[i] - odd[i];
  }
}

/// Of four rows, transposes the left square and the right one, each in its place.
SHARD_KERNEL void transpose_squares(Floats8* rows) {
  const Floats8 a = __builtin_shufflevector(rows[0], rows[1], 0, 8, 1, 9, 4, 12, 5, 13);
  const Floats8 b = __builtin_shufflevector(rows[2], rows[3], 0, 8, 1, 9, 4, 12, 5, 13);
  const Floats8 c = __builtin_shufflevector(rows[0], rows[1], 2, 10, 3, 11, 6, 14, 7, 15);
  const Floats8 d = __builtin_shufflevector(rows[2], rows[3], 2, 10, 3, 11, 6, 14, 7, 15);
  rows[0] = __builtin_shufflevector(a, b, 0, 1, 8, 9, 4, 5, 12, 13);
  rows[1] = __builtin_shufflevector(a, b, 2, 3, 10, 11, 6, 7, 14, 15);
  rows[2] = __builtin_shufflevector(c, d, 0, 1, 8, 9, 4, 5, 12, 13);
  rows[3] = __builtin_shufflevector(c, d, 2, 3, 10, 11, 6, 7, 14, 15);
}

SHARD_KERNEL void transpose_square(const Floats4* rows, Floats4* columns) {
  const Floats4 a = __builtin_shufflevector(rows[0], rows[1], 0, 4, 1, 5);
  const Floats4 b = __builtin_shufflevector(rows[2], rows[3], 0, 4, 1, 5);
  const Floats4 c = __builtin_shufflevector(rows[0], rows[1], 2, 6, 3, 7);
  const Floats4 d = __builtin_shufflevector(rows[2], rows[3], 2, 6, 3, 7);
  columns[0] = __builtin_shufflevector(a, b, 0, 1, 4, 5);
  columns[1] = __builtin_shufflevector(a, b, 2, 3, 6, 7);
  columns[2] = __builtin_shufflevector(c, d, 0, 1, 4, 5);
  columns[3] = __builtin_shufflevector(c, d, 2, 3, 6, 7);
}

/// Rounds and clamps four columns, and gives each row's four samples as one word. Adding 2^23
/// leaves the nearest integer in a float's lowest bits, and unlike a conversion it cannot overflow.
template <class Floats, class Words>
SHARD_KERNEL void to_bytes(const Floats* columns, Words& rows) {
  constexpr float black = 1 << 23;
  const Words least = Words{} + std::bit_cast<std::int32_t>(black);
  const Words most = least + 255;
  rows = Words{};
  for (int x = 0; x < 4; ++x) {
    const Floats shifted = columns[x] + (black + 128);
    Words level;
    std::memcpy(&level, &shifted, sizeof level);
    level = level > least ? level : least;
    level = level > most ? most : level;
    rows |= (x == 0 ? level & 255 : level) << (8 * x);
  }
}

std::uint8_t to_byte(float sample) {
  return static_cast<std::uint8_t>(std::clamp(sample + 128.5F, 0.0F, 255.0F));
}

SHARD_KERNEL void write_whole_wide(const jpeg::DctBlock& block, const float* factors,
                                   std::uint8_t* out, std::size_t stride) {
  Floats8 rows[8];
  dequantise<Floats8, Words8>(block, factors, 0, rows);
  to_eight(rows);
  transpose_squares(rows);
  transpose_squares(rows + 4);
  Floats8 columns[8];
  for (std::size_t x = 0; x < 4; ++x) {
    columns[x] = __builtin_shufflevector(rows[x], rows[x + 4], 0, 1, 2, 3, 8, 9, 10, 11);
    columns[x + 4] = __builtin_shufflevector(rows[x], rows[x + 4], 4, 5, 6, 7, 12, 13, 14, 15);
  }
  to_eight(columns);
  Words8 left;
  Words8 right;
  to_bytes(columns, left);
  to_bytes(columns + 4, right);
  const Words8 lines[2] = {__builtin_shufflevector(left, right, 0, 8, 1, 9, 2, 10, 3, 11),
                           __builtin_shufflevector(left, right, 4, 12, 5, 13, 6, 14, 7, 15)};
  for (std::size_t y = 0; y < 8; ++y)
    std::memcpy(out + (y * stride), reinterpret_cast<const char*>(lines) + (8 * y), 8);
}

SHARD_KERNEL void write_whole_narrow(const jpeg::DctBlock& block, const float* factors,
                                     std::uint8_t* out, std::size_t stride) {
  Floats4 columns[2][8];  // of the top half and of the bottom half
#pragma GCC unroll 2
  for (std::size_t x = 0; x < 8; x += 4) {
    Floats4 rows[8];
    dequantise<Floats4, Words4>(block, factors, x, rows);
    to_eight(rows);
    transpose_square(rows, columns[0] + x);
    transpose_square(rows + 4, columns[1] + x);
  }
#pragma GCC unroll 2
  for (Floats4* half : columns) {
    to_eight(half);
    Words4 left;
    Words4 right;
    to_bytes(half, left);
    to_bytes(half + 4, right);
    const Words4 lines[2] = {__builtin_shufflevector(left, right, 0, 4, 1, 5),
                             __builtin_shufflevector(left, right, 2, 6, 3, 7)};
    for (std::size_t y = 0; y < 4; ++y, out += stride)
      std::memcpy(out, reinterpret_cast<const char*>(lines) + (8 * y), 8);
  }
}

template <bool is_wide>
SHARD_KERNEL void write_reduced(const jpeg::DctBlock& block, const float* factors, std::size_t side,
                                std::uint8_t* out, std::size_t stride) {
  Floats4 columns[8];
  if constexpr (is_wide) {
    Floats8 rows[8];
    dequantise<Floats8, Words8>(block, factors, 0, rows);
    to_four(rows);
    transpose_squares(rows);
    for (std::size_t x = 0; x < 4; ++x) {
      columns[x] = __builtin_shufflevector(rows[x], rows[x], 0, 1, 2, 3);
      columns[x + 4] = __builtin_shufflevector(rows[x], rows[x], 4, 5, 6, 7);
    }
  } else {
#pragma GCC unroll 2
    for (std::size_t x = 0; x < 8; x += 4) {
      Floats4 rows[8];
      dequantise<Floats4, Words4>(block, factors, x, rows);
      to_four(rows);
      transpose_square(rows, columns + x);
    }
  }
  to_four(columns);
  if (side == 2) {
    for (std::size_t x = 0; x < 2; ++x) {
      const Floats4 sums = columns[2 * x] + columns[(2 * x) + 1];
      out[x] = to_byte((sums[0] + sums[1]) / 4);
      out[stride + x] = to_byte((sums[2] + sums[3]) / 4);
    }
    return;
  }
  Words4 lines;
  to_bytes(columns, lines);
  for (std::size_t y = 0; y < 4; ++y)
    std::memcpy(out + (y * stride), reinterpret_cast<const char*>(&lines) + (4 * y), 4);
}

/// With vectors of eight floats, or of four. GCC splits wide shuffles into single numbers where the
/// CPU has only narrow vectors, as with NEON and SSE2. Both forms do the same arithmetic.
template <bool is_wide>
SHARD_KERNEL void write_blocks(std::span<const jpeg::BlockHead> heads, const jpeg::DctBlock* block,
                               const float* factors, std::size_t side, std::uint8_t* plane,
                               std::size_t stride) {
  const auto position = [&](const jpeg::BlockHead& head) {
    return plane + (side * ((head.row * stride) + head.column));
  };
  if (side == 8) {
    for (const jpeg::BlockHead& head : heads) {
      if constexpr (is_wide) {
        write_whole_wide(*block++, factors, position(head), stride);
      } else {
        write_whole_narrow(*block++, factors, position(head), stride);
      }
    }
  } else if (side > 1) {
    for (const jpeg::BlockHead& head : heads)
      write_reduced<is_wide>(*block++, factors, side, position(head), stride);
  } else {
    // The first factor is an eighth of the quantiser.
    const auto quantiser = static_cast<std::int64_t>(8 * factors[0]);
    for (const jpeg::BlockHead& head : heads) {
      const std::int64_t level = ((head.dc * quantiser) + (8 * 128) + 4) >> 3;
      *position(head) = static_cast<std::uint8_t>(std::clamp<std::int64_t>(level, 0, 255));
    }
  }
}

}  // namespace

InverseDct::InverseDct(const jpeg::ScanComponent& component, unsigned reduction)
    : side_(8 / reduction) {
  const auto weight = [](std::size_t k) { return k == 0 ? 1 : root_two * cosines.at(k); };
  const auto quantisers = jpeg::quantisers_of(component);
  for (std::size_t i = 0; i < factors_.size(); ++i)
    factors_[i] = static_cast<float>(quantisers[i]) * weight(i / 8) * weight(i % 8) / 8;
}

void InverseDct::apply(std::span<const jpeg::BlockHead> heads,
                       std::span<const jpeg::DctBlock> blocks, const Plane& plane) const {
  const auto write = uses_avx2 ? dispatch<write_blocks<true>> : dispatch<write_blocks<false>>;
  write(heads, blocks.data(), factors_.data(), side_, plane.row(0), plane.stride());
}

}  // namespace shard::image
