// The BMP decoder. Hand-written: general libraries read a truncated file as if it ended in black.
#include <bit>

#include "media/image/decoder.h"

namespace shard::image {
namespace {

constexpr std::size_t file_header_bytes = 14;
constexpr std::size_t core_header_bytes = 12;
constexpr std::size_t masks_offset = 54;
constexpr std::size_t header_with_alpha_bytes = 56;

enum class BmpCompression : std::uint32_t { none = 0, runs_of_8 = 1, runs_of_4 = 2, masks = 3 };

class BmpDecoder final : public ImageDecoder {
 public:
  BmpDecoder(std::string_view file, std::uint64_t max_pixels)
      : ImageDecoder(max_pixels), file_(file) {
    const std::size_t header = number(file_header_bytes, 4);
    const bool core = header == core_header_bytes;
    const std::size_t side_bytes = core ? 2 : 4;
    const std::uint32_t height = number(18 + side_bytes, side_bytes);
    top_down_ = static_cast<std::int32_t>(height) < 0;
    set_size({number(18, side_bytes), top_down_ ? 0 - height : height});
    bits_ = number(20 + (2 * side_bytes), 2);
    if (!core) compression_ = static_cast<BmpCompression>(number(30, 4));
    if (compression_ > BmpCompression::masks || (!core && header < 40) || bits_ == 64) {
      throw BadImage(IssueCode::unchecked, "an unusual kind of BMP");
    }
    if (bits_ != 24 && (!std::has_single_bit(bits_) || bits_ > 32)) {
      throw BadImage(IssueCode::corrupt, "the bit depth is invalid");
    }
    data_ = number(10, 4);
    if (data_ == 0) {
      const bool masks_follow = compression_ == BmpCompression::masks && header == 40;
      data_ = file_header_bytes + header + (masks_follow ? 12 : 0);
    }
    if (bits_ <= 8)
      read_palette(file_header_bytes + header, core ? 3 : 4, core ? 0 : number(46, 4));
    read_masks(header);
  }

  void read(Raster* out) override {
    if (compression_ == BmpCompression::runs_of_8 || compression_ == BmpCompression::runs_of_4) {
      read_runs(out);
      return;
    }
    const std::size_t row_bits = std::size_t{info.size.width} * bits_;
    const std::size_t stride = round_up(row_bits, 32) / 8;
    if (data_ + (stride * (info.size.height - 1)) + divide_up(row_bits, 8) > file_.size()) {
      throw BadImage(IssueCode::truncated);
    }
    for (std::size_t y = 0; out != nullptr && y < info.size.height; ++y) {
      for (std::size_t x = 0; x < info.size.width; ++x)
        put(out, x, y, value_at(data_ + (y * stride), x));
    }
  }

  Mask read_mask() override {
    for (std::uint32_t i = 0; i < palette_.size(); ++i) palette_.at(i) = i * 0x010101;
    return ImageDecoder::read_mask();
  }

 private:
  [[nodiscard]] std::uint32_t number(std::size_t at, std::size_t bytes) const {
    if (at + bytes > file_.size()) throw BadImage(IssueCode::truncated);
    std::uint32_t value = 0;
    std::memcpy(&value, &file_[at], bytes);
    return value;
  }

  void read_palette(std::size_t at, std::size_t entry_bytes, std::size_t stated_colours) {
    info.has_palette = true;
    // Some writers let the pixels' offset point at the palette.
    if (data_ == at)
      data_ += stated_colours > 0 ? entry_bytes * stated_colours : entry_bytes << bits_;
    for (std::size_t i = 0; i < std::size_t{1} << bits_ && at + entry_bytes <= data_;
         ++i, at += entry_bytes) {
      palette_.at(i) = number(at, 3);
    }
  }

  void read_masks(std::size_t header) {
    if (bits_ == 16) masks_ = {0x7C00, 0x03E0, 0x001F, 0};
    if (compression_ != BmpCompression::masks || bits_ <= 8) return;
    for (std::size_t i = 0; i < (header >= header_with_alpha_bytes ? 4 : 3); ++i) {
      masks_.at(i) = number(masks_offset + (4 * i), 4);
    }
    if (masks_[3] != 0) info.note(IssueCode::transparency);
  }

  /// The x-th of the values that start at `row`.
  [[nodiscard]] std::uint32_t value_at(std::size_t row, std::size_t x) const {
    const std::size_t bit = x * bits_;
    if (bits_ >= 8) return number(row + (bit / 8), bits_ / 8);
    return (number(row + (bit / 8), 1) >> (8 - bits_ - (bit % 8))) & ((1U << bits_) - 1);
  }

  void put(Raster* out, std::size_t x, std::size_t y, std::uint32_t value) const {
    if (out == nullptr || x >= info.size.width || y >= info.size.height) return;
    if (bits_ <= 8) value = palette_.at(value);
    Rgba& pixel = out->row(top_down_ ? y : info.size.height - 1 - y)[x];
    for (std::size_t i = 0; i < pixel.size(); ++i) {
      const std::uint64_t mask = masks_.at(i);
      pixel.at(i) =
          static_cast<std::uint8_t>(mask == 0 ? 255 : (((value & mask) * 255) + (mask / 2)) / mask);
    }
  }

  void read_runs(Raster* out) const {
    if (bits_ != (compression_ == BmpCompression::runs_of_8 ? 8U : 4U)) {
      throw BadImage(IssueCode::corrupt, "the compression method does not match the bit depth");
    }
    std::size_t x = 0;
    std::size_t y = 0;
    std::size_t at = data_;
    while (y < info.size.height) {
      // The codes that end the last row and the image add no pixel.
      if (at + 2 > file_.size() && y + 1 == info.size.height && x >= info.size.width) return;
      const std::size_t count = number(at, 1);
      const std::size_t code = number(at + 1, 1);
      at += 2;
      if (count > 0) {
        for (std::size_t i = 0; i < count; ++i) put(out, x++, y, value_at(at - 1, i % (8 / bits_)));
      } else if (code == 0) {  // the row's end
        x = 0;
        ++y;
      } else if (code == 1) {  // the image's end
        return;
      } else if (code == 2) {  // a jump
        x += number(at, 1);
        y += number(at + 1, 1);
        at += 2;
      } else {  // that many literal values
        for (std::size_t i = 0; i < code; ++i) put(out, x++, y, value_at(at, i));
        at += round_up(code * bits_, 16) / 8;
      }
    }
    // Zeros read as empty rows, so a zeroed tail ends the image early and continues after it.
    if (at + 16 < file_.size() && all_zero(as_bytes(file_.substr(at - 4)))) {
      throw BadImage(IssueCode::zeroed, std::to_string(file_.find_last_not_of('\0') + 1));
    }
  }

  std::string_view file_;
  bool top_down_ = false;
  unsigned bits_ = 0;
  BmpCompression compression_ = BmpCompression::none;
  std::size_t data_ = 0;
  std::array<std::uint32_t, 256> palette_{};
  std::array<std::uint32_t, 4> masks_{0xFF0000, 0x00FF00, 0x0000FF, 0};
};

}  // namespace

std::unique_ptr<ImageDecoder> open_bmp(std::string_view file, std::uint64_t max_pixels) {
  return std::make_unique<BmpDecoder>(file, max_pixels);
}

}  // namespace shard::image
