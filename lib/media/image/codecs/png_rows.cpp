// Reads a PNG's rows with libpng.
#include "media/image/codecs/png_rows.h"

#include <png.h>

#include <algorithm>
#include <array>

#include "media/image/decoder.h"

namespace shard::image {
namespace {

/// libpng's errors leave by longjmp(), so read() must create nothing that has a destructor.
class PngRowReader {
 public:
  explicit PngRowReader(std::string_view file)
      : rest_(file),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, give_up,
                                    [](png_structp, const char*) {})),
        info_(png_create_info_struct(png_)) {}
  PngRowReader(const PngRowReader&) = delete;
  PngRowReader& operator=(const PngRowReader&) = delete;
  ~PngRowReader() { png_destroy_read_struct(&png_, &info_, nullptr); }

  /// Stores the rows at `out`, unless that is null: as RGBA, or `as_stored` with one or two bytes
  /// for each sample.
  void read(std::uint8_t* out, bool as_stored) {
    if (info_ == nullptr) throw std::bad_alloc();
    if (setjmp(png_jmpbuf(png_)) != 0) {
      if (ran_out_ && has_all_rows()) return;
      const bool ran_out = ran_out_ || std::string_view(message_.data()) == "Not enough image data";
      throw ran_out ? BadImage(IssueCode::truncated)
                    : BadImage(IssueCode::corrupt, message_.data());
    }
    png_set_read_fn(png_, this, take);
    png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    // The CRCs have been checked, and the metadata has been read.
    png_set_crc_action(png_, PNG_CRC_QUIET_USE, PNG_CRC_QUIET_USE);
    png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
    png_read_info(png_, info_);
    if (as_stored) {
      png_set_packing(png_);
    } else if (out != nullptr) {
      png_set_expand(png_);
      png_set_scale_16(png_);
      png_set_gray_to_rgb(png_);
      png_set_add_alpha(png_, 0xFFFF, PNG_FILLER_AFTER);
    }
    const int passes = png_set_interlace_handling(png_);
    png_read_update_info(png_, info_);
    for (int pass = 0; pass < passes; ++pass) {
      for (std::size_t y = 0; y < png_get_image_height(png_, info_); ++y) {
        png_read_row(png_, out != nullptr ? out + (y * png_get_rowbytes(png_, info_)) : nullptr,
                     nullptr);
      }
    }
  }

 private:
  /// libpng counts a row before it looks for the checksums that follow the last.
  [[nodiscard]] bool has_all_rows() const {
    const png_uint_32 height = png_get_image_height(png_, info_);
    return png_get_interlace_type(png_, info_) == PNG_INTERLACE_NONE
               ? height > 0 && png_get_current_row_number(png_) >= height
               : png_get_current_pass_number(png_) >= PNG_INTERLACE_ADAM7_PASSES;
  }

  static void give_up(png_structp png, const char* message) {
    auto& self = *static_cast<PngRowReader*>(png_get_error_ptr(png));
    std::string_view(message).copy(self.message_.data(), self.message_.size() - 1);
    png_longjmp(png, 1);
  }

  static void take(png_structp png, png_bytep into, std::size_t bytes) {
    auto& self = *static_cast<PngRowReader*>(png_get_io_ptr(png));
    self.ran_out_ = bytes > self.rest_.size();
    if (self.ran_out_) png_error(png, "");
    self.rest_.remove_prefix(self.rest_.copy(reinterpret_cast<char*>(into), bytes));
  }

  std::string_view rest_;
  bool ran_out_ = false;
  std::array<char, 200> message_{};
  png_structp png_;
  png_infop info_;
};

}  // namespace

void read_png_rgba(std::string_view file, Raster* out) {
  PngRowReader(file).read(out != nullptr ? out->row(0)->data() : nullptr, false);
}

void read_png_samples(std::string_view file, std::uint8_t* out) {
  PngRowReader(file).read(out, true);
}

void read_png_mask(std::string_view file, unsigned channels, unsigned bits, Mask& out) {
  const bool is_deep = bits == 16;
  std::vector<std::uint8_t> stored(out.values.size() * channels * (is_deep ? 2 : 1));
  PngRowReader(file).read(stored.data(), true);
  const std::uint8_t* next = stored.data();
  const auto take = [&] {
    const std::uint32_t first = *next++;
    return is_deep ? (first << 8) | *next++ : first;
  };
  std::vector<std::uint32_t> samples(channels);
  for (std::uint16_t& value : out.values) {
    if (channels > 1) std::ranges::generate(samples, take);
    value = static_cast<std::uint16_t>(channels > 1 ? mask_value(samples, is_deep ? 0xFFFF : 0xFF)
                                                    : take());
  }
}

std::string rotate_png_indices(std::string_view file, Size size, unsigned bits,
                               Orientation rotation) {
  std::vector<std::uint8_t> indices(size.pixels());
  PngRowReader(file).read(indices.data(), true);
  const Size upright = size.rotated(rotation);
  const std::size_t stride = 1 + divide_up(std::size_t{upright.width} * bits, 8);
  std::string rows(stride * upright.height, '\0');
  for (std::uint32_t y = 0; y < upright.height; ++y) {
    for (std::uint32_t x = 0; x < upright.width; ++x) {
      auto [column, row] = Size{x, y}.rotated(rotation);
      if (rotation.mirrors_columns()) column = size.width - 1 - column;
      if (rotation.mirrors_rows()) row = size.height - 1 - row;
      const std::size_t bit = std::size_t{x} * bits;
      char& byte = rows[(y * stride) + 1 + (bit / 8)];
      byte = static_cast<char>(
          byte | (indices[(std::size_t{row} * size.width) + column] << (8 - bits - (bit % 8))));
    }
  }
  return rows;
}

}  // namespace shard::image
