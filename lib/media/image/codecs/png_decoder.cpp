// The PNG decoder: checks the chunks itself, and leaves the pixels to libpng.
#include <png.h>

#include <array>

#include "formats/common/text.h"
#include "media/image/codecs/png_chunks.h"
#include "media/image/decoder.h"

namespace shard::image {
namespace {

constexpr std::size_t header_bytes = 13;
/// Pillow's limit for one compressed chunk.
constexpr std::size_t max_inflated_bytes = 1 << 20;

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

  void read(Raster* out) {
    if (info_ == nullptr) throw std::bad_alloc();
    if (setjmp(png_jmpbuf(png_)) != 0) {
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
    if (out != nullptr) {
      png_set_expand(png_);
      png_set_scale_16(png_);
      png_set_gray_to_rgb(png_);
      png_set_add_alpha(png_, 0xFFFF, PNG_FILLER_AFTER);
    }
    const int passes = png_set_interlace_handling(png_);
    png_read_update_info(png_, info_);
    for (int pass = 0; pass < passes; ++pass) {
      for (std::size_t y = 0; y < png_get_image_height(png_, info_); ++y) {
        png_read_row(png_, out != nullptr ? reinterpret_cast<png_bytep>(out->row(y)) : nullptr,
                     nullptr);
      }
    }
  }

 private:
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

class PngDecoder final : public ImageDecoder {
 public:
  PngDecoder(std::string_view file, std::uint64_t max_pixels)
      : ImageDecoder(max_pixels), file_(file) {
    std::string_view rest = file.substr(png_signature_bytes);
    take_header(take_png_chunk(rest));
    while (const auto chunk = all_zero(as_bytes(rest)) ? std::nullopt : take_png_chunk(rest)) {
      require_crc(*chunk);
      if (chunk->type == "IEND") {
        info.note_trailing(rest.size());
        return;
      }
      take_metadata(*chunk);
    }
    // IEND is missing. read() will notice missing pixels, but only in the first frame.
    if (info.has(IssueCode::animated) || (rest.size() >= 12 && !all_zero(as_bytes(rest))))
      throw BadImage(IssueCode::truncated);
    info.note(IssueCode::missing_end_marker);
  }

  /// Two rows of up to eight bytes a pixel, which matters only for absurd shapes.
  [[nodiscard]] std::uint64_t work_bytes() const override {
    return std::uint64_t{16} * info.size.width;
  }

  void read(Raster* out) override { PngRowReader(file_).read(out); }

  std::optional<std::string> repair(Orientation rotation) override {
    if (!rotation.is_upright() || info.has(IssueCode::deep_samples)) return std::nullopt;
    std::string out(file_.substr(0, png_signature_bytes));
    std::string_view rest = file_.substr(png_signature_bytes);
    for (auto chunk = take_png_chunk(rest); chunk && chunk->type != "IEND" && chunk->type[0] != 0;
         chunk = take_png_chunk(rest)) {
      const bool needs_fix = is_one_of(chunk->type, std::array{"acTL", "fcTL", "fdAT"}) ||
                             (chunk->type == "eXIf" && info.has(IssueCode::broken_exif)) ||
                             chunk->inflated(max_inflated_bytes).size() > max_inflated_bytes;
      if (!needs_fix) out += chunk->whole;
    }
    return out + encode_png_chunk("IEND", "");
  }

 private:
  static void require_crc(const PngChunk& chunk) {
    if (!chunk.has_valid_crc()) throw BadImage(IssueCode::bad_crc, std::string(chunk.type));
  }

  void take_header(const std::optional<PngChunk>& chunk) {
    if (!chunk) throw BadImage(IssueCode::truncated);
    require_crc(*chunk);
    if (chunk->type != "IHDR" || chunk->data.size() != header_bytes) {
      throw BadImage(IssueCode::corrupt, "it does not begin with a header");
    }
    set_size({big_endian(chunk->data.substr(0, 4)), big_endian(chunk->data.substr(4, 4))});
    // Deflate shrinks to a thousandth at best, so a header that lies cannot make us allocate.
    if (info.size.pixels() / 8 / 1032 > file_.size()) throw BadImage(IssueCode::truncated);
    const char colour = chunk->data[9];
    if (chunk->data[8] == 16) info.note(IssueCode::deep_samples, "16");
    if ((colour & PNG_COLOR_MASK_COLOR) == 0) info.note(IssueCode::grayscale);
    if ((colour & PNG_COLOR_MASK_ALPHA) != 0) info.note(IssueCode::transparency);
  }

  void take_metadata(const PngChunk& chunk) {
    if (chunk.type == "IDAT") return;
    if (chunk.type == "tRNS") info.note(IssueCode::transparency);
    if (chunk.type == "eXIf") info.note_exif(chunk.data);
    if (chunk.type == "acTL" && big_endian(chunk.data.substr(0, 4)) > 1)
      info.note(IssueCode::animated);
    std::string content = chunk.inflated(max_inflated_bytes);
    if (content.size() > max_inflated_bytes) {
      info.note(IssueCode::huge_metadata, std::string(chunk.type));
    } else if (chunk.type == "iCCP") {
      info.profile = std::move(content);
    }
  }

  std::string_view file_;
};

}  // namespace

std::unique_ptr<ImageDecoder> open_png(std::string_view file, std::uint64_t max_pixels) {
  return std::make_unique<PngDecoder>(file, max_pixels);
}

}  // namespace shard::image
