// Picks a PNG's stored pixels row by row, and writes them between the file's other chunks.
#include "media/image/codecs/png_mask.h"

#include <algorithm>
#include <array>

#include "formats/common/text.h"
#include "formats/png/chunks.h"
#include "formats/png/decode.h"
#include "formats/png/run_deflater.h"
#include "media/image/codecs/png_rows.h"

namespace shard::image {
namespace {

constexpr std::size_t png_header_data_offset = png_signature_bytes + 8;

/// Only the header's part, which a validated file has even if parse_layout() refuses it.
png::Layout pixel_layout_of(std::string_view file) {
  return {.sample_bits = static_cast<std::uint8_t>(file[png_header_data_offset + 8]),
          .colour = static_cast<png::ColourType>(file[png_header_data_offset + 9])};
}

std::vector<std::uint32_t> picked_pixels(const labels::AxisTransform& axis) {
  std::vector<std::uint32_t> pixels = axis.nearest_pixels();
  for (std::uint32_t& pixel : pixels) pixel = axis.mirrors ? axis.from - 1 - pixel : pixel;
  return pixels;
}

template <std::size_t bytes>
void pick_stored_pixels(const std::uint8_t* row, std::span<const std::uint32_t> columns,
                        std::uint8_t* out, std::size_t step) {
#pragma GCC unroll 8
  for (const std::uint32_t column : columns) {
    std::memcpy(out, row + (column * bytes), bytes);
    out += step;
  }
}

/// The new pixels, each in whole bytes.
class ScaledMask {
 public:
  ScaledMask(const png::Layout& layout, const labels::ImageTransform& change)
      : layout_(layout),
        change_(change),
        pixel_bytes_(layout.row_bytes(1)),
        columns_(picked_pixels(change.columns())),
        new_rows_(change.from.height, unused_row),
        pixels_(change.to.pixels() * pixel_bytes_) {
    std::uint32_t number = 0;
    for (const std::uint32_t y : picked_pixels(change.rows())) new_rows_[y] = number++;
  }

  /// `bits` is that of a sample in `row`, which may have been unpacked to 8.
  void take_row(const std::uint8_t* row, std::size_t y, unsigned bits) {
    if (new_rows_[y] == unused_row) return;
    const auto [step, row_step] =
        change_.as_xy<std::size_t>(pixel_bytes_, pixel_bytes_ * change_.to.width);
    std::uint8_t* out = &pixels_[new_rows_[y] * row_step];
    if (bits >= 8) {
      static constexpr std::array by_bytes{pick_stored_pixels<1>, pick_stored_pixels<2>,
                                           pick_stored_pixels<3>, pick_stored_pixels<4>,
                                           pick_stored_pixels<6>, pick_stored_pixels<8>};
      const std::size_t kind = pixel_bytes_ <= 4 ? pixel_bytes_ - 1 : (pixel_bytes_ / 2) + 1;
      by_bytes.at(kind)(row, columns_, out, step);
      return;
    }
    for (std::size_t x = 0; x < columns_.size(); ++x) {
      const std::size_t bit = std::size_t{columns_[x]} * bits;
      const unsigned byte = row[bit / 8];
      out[x * step] = static_cast<std::uint8_t>((byte >> (8 - bits - (bit % 8))) % (1U << bits));
    }
  }

  /// The data of IDAT. With the filter Up, all but the outlines of a mask becomes zeros.
  std::string compress() && {
    if (layout_.sample_bits < 8) pack_samples();
    const std::size_t row_bytes = layout_.row_bytes(change_.to.width);
    std::string rows((row_bytes + 1) * change_.to.height, '\2');
    const std::vector<std::uint8_t> zeros(row_bytes);
    for (std::size_t y = 0; y < change_.to.height; ++y) {
      const std::uint8_t* row = &pixels_[y * row_bytes];
      subtract(row, y == 0 ? zeros.data() : row - row_bytes, row_bytes,
               &rows[(y * (row_bytes + 1)) + 1]);
    }
    // Depth maps and soft masks need a real compressor.
    std::optional<std::string> runs = png::deflate_runs(rows, rows.size() / 6);
    return runs ? std::move(*runs) : deflate_png_data(rows);
  }

 private:
  static constexpr std::uint32_t unused_row = UINT32_MAX;

  static void subtract(const std::uint8_t* __restrict row, const std::uint8_t* __restrict above,
                       std::size_t bytes, char* __restrict out) {
    for (std::size_t i = 0; i < bytes; ++i) out[i] = static_cast<char>(row[i] - above[i]);
  }

  void pack_samples() {
    const unsigned bits = layout_.sample_bits;
    const std::size_t row_bytes = layout_.row_bytes(change_.to.width);
    std::vector<std::uint8_t> packed(row_bytes * change_.to.height);
    const std::uint8_t* sample = pixels_.data();
    for (std::size_t y = 0; y < change_.to.height; ++y) {
      for (std::size_t bit = 0; bit < std::size_t{change_.to.width} * bits; bit += bits) {
        packed[(y * row_bytes) + (bit / 8)] |=
            static_cast<std::uint8_t>(*sample++ << (8 - bits - (bit % 8)));
      }
    }
    pixels_ = std::move(packed);
  }

  png::Layout layout_;
  labels::ImageTransform change_;
  std::size_t pixel_bytes_;
  std::vector<std::uint32_t> columns_;
  std::vector<std::uint32_t> new_rows_;  ///< For each stored row.
  std::vector<std::uint8_t> pixels_;
};

std::string transformed_png_data(std::string_view file, const labels::ImageTransform& change) {
  const png::Layout header = pixel_layout_of(file);
  ScaledMask mask(header, change);
  const std::optional<png::Layout> layout = png::parse_layout(file);
  const auto take = [&](const std::uint8_t* row, std::size_t y) {
    mask.take_row(row, y, header.sample_bits);
  };
  if (!layout || !png::read_stored_rows(*layout, take)) {
    const std::size_t row_bytes = header.row_bytes(1) * change.from.width;
    std::vector<std::uint8_t> stored(row_bytes * change.from.height);
    read_png_samples(file, stored.data());
    for (std::size_t y = 0; y < change.from.height; ++y)
      mask.take_row(&stored[y * row_bytes], y, 8);
  }
  return std::move(mask).compress();
}

}  // namespace

std::uint64_t png_mask_work_bytes(std::string_view file, const labels::ImageTransform& change) {
  return pixel_layout_of(file).row_bytes(1) * (change.from.pixels() + (3 * change.to.pixels()));
}

std::string transform_png_mask(std::string_view file, const labels::ImageTransform& change,
                               bool drops_tags) {
  std::string header;
  put_big_endian(header, change.to.width);
  put_big_endian(header, change.to.height);
  header.append(file.substr(png_header_data_offset + 8, 4)) += '\0';  // not interlaced
  std::string out = std::string(file.substr(0, png_signature_bytes));
  out += encode_png_chunk("IHDR", header);
  std::string data = encode_png_chunk("IDAT", transformed_png_data(file, change));
  std::string_view rest = file.substr(png_signature_bytes);
  for (std::optional<PngChunk> chunk; (chunk = take_png_chunk(rest)) && chunk->type != "IEND";) {
    if (!chunk->has_valid_type()) break;
    if (chunk->type == "IDAT") out += std::exchange(data, {});
    const bool is_tag = chunk->type == "eXIf" || !chunk->keyword().empty();
    const bool is_dropped =
        is_one_of(chunk->type, std::array{"IHDR", "IDAT", "acTL", "fcTL", "fdAT"}) ||
        (is_tag && drops_tags) || !chunk->has_valid_crc();
    if (!is_dropped) out += chunk->whole;
  }
  return out + data + encode_png_chunk("IEND", "");
}

}  // namespace shard::image
