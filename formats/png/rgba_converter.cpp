// Expands palettes, greys and transparent colours, and rounds 16-bit samples to eight bits.
#include "formats/png/rgba_converter.h"

#include "formats/common/bytes.h"
#include "formats/common/cpu_dispatch.h"

namespace shard::png {
namespace {

constexpr std::uint32_t opaque = 0xFF000000;
constexpr std::uint32_t gray_to_rgb = 0x010101;

SHARD_KERNEL void store_pixel(std::uint8_t* out, std::size_t x, std::uint32_t pixel) {
  std::memcpy(out + (4 * x), &pixel, sizeof pixel);
}

void convert_indices(const std::uint8_t* row, std::size_t first, std::size_t count, unsigned bits,
                     const std::uint32_t* colours, std::uint8_t* out) {
  if (bits == 8) {
#pragma GCC unroll 4
    for (std::size_t x = 0; x < count; ++x) store_pixel(out, x, colours[row[first + x]]);
    return;
  }
  for (std::size_t x = 0; x < count; ++x) {
    const std::size_t bit = (first + x) * bits;
    store_pixel(out, x, colours[(row[bit / 8] >> (8 - bits - (bit % 8))) & ((1 << bits) - 1)]);
  }
}

SHARD_KERNEL void convert_opaque_rgb(const std::uint8_t* in, std::size_t count, std::uint8_t* out) {
  using FourPixels = std::uint8_t __attribute__((vector_size(16)));
  constexpr FourPixels alpha{0, 0, 0, 255, 0, 0, 0, 255, 0, 0, 0, 255, 0, 0, 0, 255};
  std::size_t x = 0;
  for (; x + 4 <= count; x += 4) {
    FourPixels pixels;
    std::memcpy(&pixels, in + (3 * x), sizeof pixels);
    pixels = alpha | __builtin_shufflevector(pixels, pixels, 0, 1, 2, 3, 3, 4, 5, 6, 6, 7, 8, 9, 9,
                                             10, 11, 12);
    std::memcpy(out + (4 * x), &pixels, sizeof pixels);
  }
  for (; x < count; ++x) store_pixel(out, x, load<std::uint32_t>(in + (3 * x)) | opaque);
}

template <std::size_t channels, std::size_t sample_bytes>
SHARD_KERNEL void convert_samples(const std::uint8_t* __restrict in, std::size_t count,
                                  std::uint8_t* __restrict out) {
  for (std::size_t x = 0; x < count; ++x) {
    std::array<std::uint32_t, channels> samples;
    for (std::size_t i = 0; i < channels; ++i) {
      const std::uint8_t* const at = in + (((x * channels) + i) * sample_bytes);
      samples[i] = sample_bytes == 1 ? at[0] : ((((at[0] * 256U) + at[1]) * 255) + 32895) >> 16;
    }
    std::uint32_t pixel = channels % 2 == 0 ? samples.back() << 24 : opaque;
    if constexpr (channels < 3) {
      pixel |= samples[0] * gray_to_rgb;
    } else {
      pixel |= samples[0] | (samples[1] << 8) | (samples[2] << 16);
    }
    store_pixel(out, x, pixel);
  }
}

/// For every format but a single sample of up to eight bits.
auto sample_kernel(unsigned channels, unsigned bits) {
  switch (channels) {
    case 1:
      return dispatch<convert_samples<1, 2>>;
    case 2:
      return bits == 8 ? dispatch<convert_samples<2, 1>> : dispatch<convert_samples<2, 2>>;
    case 3:
      return bits == 8 ? dispatch<convert_opaque_rgb> : dispatch<convert_samples<3, 2>>;
    default:
      return bits == 8 ? dispatch<convert_samples<4, 1>> : dispatch<convert_samples<4, 2>>;
  }
}

/// `key` has 16 bits for each sample, whatever the image has.
void clear_transparent_colour(const std::uint8_t* in, std::size_t count, unsigned bits,
                              std::string_view key, std::uint8_t* out) {
  const std::string stored = bits == 16 ? std::string(key) : std::string{key[1], key[3], key[5]};
  for (std::size_t x = 0; x < count; ++x) {
    if (std::memcmp(in + (x * stored.size()), stored.data(), stored.size()) == 0)
      out[(4 * x) + 3] = 0;
  }
}

}  // namespace

RgbaConverter::RgbaConverter(const Layout& layout)
    : layout_(layout), is_indexed_(layout.channels() == 1 && layout.sample_bits <= 8) {
  if (is_indexed_) fill_colours();
}

void RgbaConverter::fill_colours() {
  const std::string_view alpha = layout_.transparency;
  if (layout_.colour == ColourType::gray) {
    const std::uint32_t white = (1U << layout_.sample_bits) - 1;
    for (std::uint32_t i = 0; i <= white; ++i)
      colours_[i] = (i * (255 / white) * gray_to_rgb) | opaque;
    if (!alpha.empty()) colours_[big_endian(alpha)] &= ~opaque;
    return;
  }
  // An index past the end of the palette is black, as in libpng.
  colours_.fill(opaque);
  for (std::size_t i = 0; i < layout_.palette.size() / 3; ++i)
    std::memcpy(&colours_[i], &layout_.palette[3 * i], 3);
  for (std::size_t i = 0; i < alpha.size(); ++i)
    colours_[i] =
        (colours_[i] & ~opaque) | (std::uint32_t{static_cast<std::uint8_t>(alpha[i])} << 24);
}

void RgbaConverter::convert(const std::uint8_t* row, std::size_t first, std::size_t count,
                            std::uint8_t* out) const {
  const unsigned bits = layout_.sample_bits;
  if (is_indexed_) {
    convert_indices(row, first, count, bits, colours_.data(), out);
    return;
  }
  const std::uint8_t* const in = row + layout_.row_bytes(first);
  sample_kernel(layout_.channels(), bits)(in, count, out);
  if (!layout_.transparency.empty())
    clear_transparent_colour(in, count, bits, layout_.transparency, out);
}

}  // namespace shard::png
