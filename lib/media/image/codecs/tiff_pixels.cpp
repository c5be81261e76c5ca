// Unpacks gray, palette, RGB and CMYK samples. libtiff's RGBA interface gets only the other colour
// spaces, because it misplaces the pixels of partial gray tiles and ignores signs and bands.
// "Block" stands for a strip or a tile.
#include "media/image/codecs/tiff_pixels.h"

#include <fmt/format.h>

#include <bit>
#include <cstring>

namespace shard::image {
namespace {

constexpr unsigned max_shown_samples = 5;  // CMYK and alpha

[[noreturn]] void refuse(std::string_view kind) {
  throw BadImage(IssueCode::unchecked, fmt::format("a TIFF with {}", kind));
}

void require_colours(const TiffFile& page, const TiffLayout& layout) {
  const auto format = page.tag<std::uint16_t>(TIFFTAG_SAMPLEFORMAT);
  if (format == SAMPLEFORMAT_IEEEFP) refuse("floating-point values");
  // LogLuv is stored signed, but libtiff knows what it means.
  const bool is_log =
      layout.photometric == PHOTOMETRIC_LOGL || layout.photometric == PHOTOMETRIC_LOGLUV;
  if (format != SAMPLEFORMAT_UINT && format != SAMPLEFORMAT_VOID && !is_log)
    refuse("signed values");
  if (layout.bits > 16 || !std::has_single_bit(layout.bits))
    refuse(fmt::format("{}-bit values", layout.bits));
  // Red, green and blue make an image without a fourth band. Any other choice of bands does not.
  if (layout.extra_bands() > (layout.is_gray() ? 0U : 1U)) refuse("several bands");
  if (page.tag<std::uint32_t>(TIFFTAG_IMAGEDEPTH) > 1) refuse("three dimensions");
}

std::vector<Rgba> read_palette(const TiffFile& page, unsigned bits) {
  std::uint16_t* red = nullptr;
  std::uint16_t* green = nullptr;
  std::uint16_t* blue = nullptr;
  page.require(TIFFGetField(page.get(), TIFFTAG_COLORMAP, &red, &green, &blue) != 0);
  std::vector<Rgba> palette(std::size_t{1} << bits);
  // Old writers store 8-bit values, as libtiff also assumes.
  unsigned shift = 0;
  for (std::size_t i = 0; i < palette.size(); ++i) {
    if ((red[i] | green[i] | blue[i]) > 255) shift = 8;
  }
  const auto level = [&](unsigned value) { return static_cast<std::uint8_t>(value >> shift); };
  for (std::size_t i = 0; i < palette.size(); ++i)
    palette[i] = {level(red[i]), level(green[i]), level(blue[i]), 255};
  return palette;
}

/// Scales a value between 0 and `full` to eight bits.
std::uint8_t to_level(unsigned value, unsigned full) {
  return static_cast<std::uint8_t>(
      full == 255 ? value : std::min(((value * 255) + (full / 2)) / full, 255U));
}

class TiffUnpacker {
 public:
  TiffUnpacker(const TiffFile& page, const TiffLayout& layout)
      : page_(page), layout_(layout), is_tiled_(TIFFIsTiled(page.get()) != 0) {
    if (is_tiled_) {
      block_ = {page.tag<std::uint32_t>(TIFFTAG_TILEWIDTH),
                page.tag<std::uint32_t>(TIFFTAG_TILELENGTH)};
    } else {
      block_ = {page.size().width,
                std::min(page.tag<std::uint32_t>(TIFFTAG_ROWSPERSTRIP), page.size().height)};
    }
    row_bytes_ = is_tiled_ ? TIFFTileRowSize64(page.get()) : TIFFScanlineSize64(page.get());
    planes_.resize(layout.planes());
    for (auto& plane : planes_) plane.resize(row_bytes_ * block_.height);
    if (layout.photometric == PHOTOMETRIC_PALETTE) palette_ = read_palette(page, layout.bits);
  }

  void read(Raster& out) {
    unpack(out, [&](const Samples& samples) { return to_pixel(samples); });
  }

  /// `largest` is below the values that are negative, or that do not fit a Mask.
  void read(Mask& out, std::uint32_t largest) {
    unpack(out, [&](const Samples& samples) {
      const std::uint32_t value =
          mask_value(std::span(samples).first(layout_.shown()), max_sample());
      if (value > largest) refuse("values below 0 or above 65,535");
      return static_cast<std::uint16_t>(value);
    });
  }

 private:
  using Samples = std::array<unsigned, max_shown_samples>;

  void unpack(auto& out, auto convert) {
    for (std::size_t top = 0; top < out.size.height; top += block_.height) {
      const std::size_t rows = std::min<std::size_t>(block_.height, out.size.height - top);
      for (std::size_t left = 0; left < out.size.width; left += block_.width) {
        load_block(static_cast<std::uint32_t>(left), static_cast<std::uint32_t>(top));
        const std::size_t columns = std::min<std::size_t>(block_.width, out.size.width - left);
        for (std::size_t y = 0; y < rows; ++y)
          unpack_row(y, std::span(out.row(top + y) + left, columns), convert);
      }
    }
  }

  void load_block(std::uint32_t left, std::uint32_t top) {
    TIFF* tiff = page_.get();
    for (std::size_t i = 0; i < planes_.size(); ++i) {
      const auto plane = static_cast<std::uint16_t>(i);
      const std::uint32_t number = is_tiled_ ? TIFFComputeTile(tiff, left, top, 0, plane)
                                             : TIFFComputeStrip(tiff, top, plane);
      const auto decode = is_tiled_ ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
      page_.require(decode(tiff, number, planes_[i].data(), std::ssize(planes_[i])) >= 0);
    }
  }

  void unpack_row(std::size_t y, auto out, auto convert) const {
    Samples samples{};
    for (std::size_t x = 0; x < out.size(); ++x) {
      for (unsigned i = 0; i < layout_.shown(); ++i) {
        samples[i] = layout_.is_planar
                         ? sample_at(&planes_[i][y * row_bytes_], x)
                         : sample_at(&planes_[0][y * row_bytes_], (x * layout_.samples) + i);
      }
      out[x] = convert(samples);
    }
  }

  [[nodiscard]] unsigned sample_at(const std::uint8_t* row, std::size_t index) const {
    if (layout_.bits == 8) return row[index];
    // libtiff has put these in this machine's byte order.
    if (layout_.bits == 16) return load<std::uint16_t>(row + (2 * index));
    if (layout_.bits == 32) return load<std::uint32_t>(row + (4 * index));
    const std::size_t bit = index * layout_.bits;
    return (unsigned{row[bit / 8]} >> (8 - layout_.bits - (bit % 8))) & max_sample();
  }

  [[nodiscard]] unsigned max_sample() const { return ~0U >> (32 - layout_.bits); }

  [[nodiscard]] Rgba to_pixel(const Samples& samples) const {
    const unsigned alpha = layout_.has_alpha ? samples[layout_.colours] : max_sample();
    const unsigned full = layout_.is_premultiplied && alpha > 0 ? alpha : max_sample();
    const auto level = [&](std::size_t i) { return to_level(samples[i], full); };
    const auto inverse = [&](std::size_t i) { return static_cast<std::uint8_t>(255 - level(i)); };
    const auto inked = [&](std::size_t i) {
      return to_level(unsigned{inverse(i)} * inverse(3), 255 * 255);
    };
    const std::uint8_t opacity = to_level(alpha, max_sample());
    switch (layout_.photometric) {
      case PHOTOMETRIC_MINISWHITE:
        return {inverse(0), inverse(0), inverse(0), opacity};
      case PHOTOMETRIC_MINISBLACK:
        return {level(0), level(0), level(0), opacity};
      case PHOTOMETRIC_PALETTE: {
        const Rgba& colour = palette_[samples[0]];
        return {colour[0], colour[1], colour[2], opacity};
      }
      case PHOTOMETRIC_SEPARATED:
        return {inked(0), inked(1), inked(2), opacity};
      default:
        return {level(0), level(1), level(2), opacity};
    }
  }

  const TiffFile& page_;
  TiffLayout layout_;
  bool is_tiled_;
  Size block_;
  std::size_t row_bytes_ = 0;
  std::vector<std::vector<std::uint8_t>> planes_;
  std::vector<Rgba> palette_;
};

/// For YCbCr, Lab and LogLuv. Asking for the stored orientation keeps libtiff from applying half
/// of it.
bool convert_by_libtiff(const TiffFile& page, Raster& out) {
  return TIFFReadRGBAImageOriented(page.get(), out.size.width, out.size.height,
                                   reinterpret_cast<std::uint32_t*>(out.row(0)),
                                   page.tag<std::uint16_t>(TIFFTAG_ORIENTATION), 1) != 0 &&
         !page.has_failed();
}

}  // namespace

TiffLayout::TiffLayout(const TiffFile& page)
    : bits(page.tag<std::uint16_t>(TIFFTAG_BITSPERSAMPLE)),
      samples(page.tag<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL)),
      is_planar(page.tag<std::uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE) {
  if (TIFFGetField(page.get(), TIFFTAG_PHOTOMETRIC, &photometric) == 0) {
    // What libtiff assumes: one bit is a fax.
    if (bits == 1) photometric = PHOTOMETRIC_MINISWHITE;
    if (samples >= 3) photometric = PHOTOMETRIC_RGB;
  }
  if (is_gray() || photometric == PHOTOMETRIC_PALETTE) colours = 1;
  if (photometric == PHOTOMETRIC_SEPARATED) colours = 4;

  std::uint16_t extras = 0;
  std::uint16_t* kinds = nullptr;
  TIFFGetField(page.get(), TIFFTAG_EXTRASAMPLES, &extras, &kinds);
  has_alpha = extras > 0 && kinds[0] != EXTRASAMPLE_UNSPECIFIED;
  is_premultiplied = has_alpha && kinds[0] == EXTRASAMPLE_ASSOCALPHA;
}

void read_tiff_pixels(std::string_view file, Raster& out) {
  // Unless it reads in place, the RGBA interface rejects small uncompressed tiles.
  const TiffFile page(file, "rM");
  const TiffLayout layout(page);
  require_colours(page, layout);
  const bool is_cmyk = layout.photometric == PHOTOMETRIC_SEPARATED &&
                       page.tag<std::uint16_t>(TIFFTAG_INKSET) == INKSET_CMYK;
  if ((layout.photometric <= PHOTOMETRIC_PALETTE || is_cmyk) && layout.samples >= layout.shown()) {
    TiffUnpacker(page, layout).read(out);
  } else if (layout.has_alpha || layout.extra_bands() > 0 || !convert_by_libtiff(page, out)) {
    refuse("an unusual colour space");
  }
}

Mask read_tiff_mask(std::string_view file) {
  const TiffFile page(file, "rM");
  const TiffLayout layout(page);
  const auto format = page.tag<std::uint16_t>(TIFFTAG_SAMPLEFORMAT);
  const bool is_signed = format == SAMPLEFORMAT_INT;
  if (format != SAMPLEFORMAT_UINT && format != SAMPLEFORMAT_VOID && !is_signed)
    refuse("floating-point values");
  if (layout.bits > (layout.photometric == PHOTOMETRIC_PALETTE ? 16 : 32) ||
      !std::has_single_bit(layout.bits))
    refuse(fmt::format("{}-bit values", layout.bits));
  if (layout.samples != layout.shown()) refuse("several bands");
  if (page.tag<std::uint32_t>(TIFFTAG_IMAGEDEPTH) > 1) refuse("three dimensions");
  Mask mask(page.size());
  const unsigned value_bits = std::min(layout.bits - (is_signed ? 1 : 0), 16U);
  TiffUnpacker(page, layout).read(mask, (1U << value_bits) - 1);
  return mask;
}

}  // namespace shard::image
