// The PNG decoder: checks the chunks, tries our fast decoder, and leaves what that doubts to
// libpng.
#include <png.h>

#include <array>

#include "formats/common/text.h"
#include "formats/png/chunks.h"
#include "formats/png/decode.h"
#include "media/image/codecs/png_rows.h"
#include "media/image/colour.h"
#include "media/image/crop.h"
#include "media/image/decoder.h"

namespace shard::image {
namespace {

constexpr std::size_t header_bytes = 13;
/// Pillow's limit for one compressed chunk.
constexpr std::size_t max_inflated_bytes = 1 << 20;
constexpr std::string_view raw_exif_keyword = "Raw profile type exif";
constexpr std::string_view xmp_keyword = "XML:com.adobe.xmp";

/// Gives each index as the level of its pixel.
constexpr auto gray_palette = [] {
  std::array<char, std::size_t{3} * 256> palette{};
  for (std::size_t i = 0; i < palette.size(); ++i) palette.at(i) = static_cast<char>(i / 3);
  return palette;
}();

bool holds_exif(const PngChunk& chunk) { return chunk.type == "eXIf" || chunk.keyword() == "exif"; }

class PngDecoder final : public ImageDecoder {
 public:
  PngDecoder(std::string_view file, std::uint64_t max_pixels)
      : ImageDecoder(max_pixels), file_(file) {
    std::string_view rest = file.substr(png_signature_bytes);
    take_header(take_png_chunk(rest));
    const bool has_end = take_chunks(rest);
    info.note_metadata(exif_.empty() ? raw_exif_ : exif_, xmp_);
    if (has_end) {
      info.note_trailing(rest.size());
      layout_ = png::parse_layout(file);
      return;
    }
    // read() will notice missing pixels, but only in the first frame.
    is_cut_in_pixels_ = rest.size() >= 8 && rest.substr(4, 4) == "IDAT";
    if (!has_pixels_ && !is_cut_in_pixels_) throw BadImage(IssueCode::truncated);
    if (is_cut_in_pixels_) close_last_chunk(rest);
    if (info.has(IssueCode::animated)) {
      if (frames_to_come_ > 0 || rest.size() >= 12 || last_type_ == "fcTL")
        throw BadImage(IssueCode::truncated);
      info.note(IssueCode::suspect,
                "the end marker is missing, so the last frame may be truncated");
    }
    info.note(IssueCode::missing_end_marker);
  }

  /// Two rows of up to eight bytes a pixel, which matters only for absurd shapes.
  [[nodiscard]] std::uint64_t work_bytes() const override {
    return std::uint64_t{16} * info.size.width;
  }

  void read(Raster* out) override {
    const auto row = [&](std::size_t y) { return out->row(y)->data(); };
    const bool is_read = layout_ && (out != nullptr ? png::decode(*layout_, whole_image(), {row})
                                                    : png::validate(*layout_));
    if (!is_read) read_png_rgba(file_, out);
  }

  Planes read_planes(Size luma, Size chroma, Rgba background) override {
    if (needs_no_raster()) {
      Planes planes = make_planes(info.size, info.is_gray_on(background));
      const auto write = [&](const Rgba* pixels, std::size_t y) {
        write_planes_row(pixels, background, planes, y);
      };
      if (read_rows(whole_image(), write)) return planes;
    }
    return ImageDecoder::read_planes(luma, chroma, background);
  }

  DecodedCrop read_crop(const CropSpec& crop) override {
    if (needs_no_raster()) {
      const auto [left, columns] = covered_pixels(crop.box.left, crop.box.width, info.size.width);
      const auto [top, rows] = covered_pixels(crop.box.top, crop.box.height, info.size.height);
      DecodedCrop decoded = make_rgb_crop(info.size, crop.box);
      const auto write = [&](const Rgba* pixels, std::size_t y) {
        write_crop_row(pixels, decoded, y);
      };
      if (read_rows({left, top, columns, rows}, write)) return decoded;
    }
    return ImageDecoder::read_crop(crop);
  }

  Mask read_mask() override {
    Mask mask(info.size);
    if (needs_no_raster()) {
      layout_->transparency = {};
      if (layout_->channels() == 1) {
        layout_->colour = png::ColourType::palette;
        layout_->palette = {gray_palette.data(), gray_palette.size()};
      }
      const auto write = [&](const Rgba* pixels, std::size_t y) { mask.set_row(y, pixels, true); };
      if (read_rows(whole_image(), write)) return mask;
    }
    read_png_mask(file_, channels_, bits_, mask);
    return mask;
  }

  std::optional<std::string> repair(Orientation rotation) override {
    // Rotating through RGBA would keep the colours, but change the values of a mask.
    const bool is_indexed = info.has_palette || bits_ < 8;
    if ((!rotation.is_upright() && !is_indexed) || info.has(IssueCode::deep_samples) ||
        is_cut_in_pixels_) {
      return std::nullopt;
    }
    const bool drops_tags = !rotation.is_upright() || info.has(IssueCode::broken_exif);
    std::string out(file_.substr(0, png_signature_bytes));
    std::string_view rest = file_.substr(png_signature_bytes);
    out += repaired_header(take_png_chunk(rest).value_or(PngChunk()), rotation);
    if (drops_tags && rotation.tag != info.orientation.tag)
      out += encode_png_chunk("eXIf", encode_exif(info.orientation));
    for (std::size_t left = chunk_count_; left > 0; --left) {
      const PngChunk chunk = take_png_chunk(rest).value_or(PngChunk());
      const bool is_tag = holds_exif(chunk) ||
                          is_one_of(chunk.keyword(), std::array{raw_exif_keyword, xmp_keyword});
      const bool is_dropped = is_one_of(chunk.type, std::array{"acTL", "fcTL", "fdAT"}) ||
                              (chunk.type == "IDAT" && !rotation.is_upright()) ||
                              (is_tag && drops_tags) || !chunk.has_valid_crc() ||
                              chunk.inflated(max_inflated_bytes).size() > max_inflated_bytes;
      if (!is_dropped) out += chunk.whole;
    }
    if (!rotation.is_upright()) {
      out += encode_png_chunk(
          "IDAT", deflate_png_data(rotate_png_indices(file_, info.size, bits_, rotation)));
    }
    return out + encode_png_chunk("IEND", "");
  }

 private:
  [[nodiscard]] png::Region whole_image() const {
    return {0, 0, info.size.width, info.size.height};
  }

  /// An interlaced row is complete only at the end, and note_if_range_lost() takes a raster.
  [[nodiscard]] bool needs_no_raster() const {
    return layout_ && !layout_->is_interlaced && !info.has(IssueCode::deep_samples);
  }

  /// Hands each row of `region` to `take`. If the fast decoder doubts the file, it returns false,
  /// and later reads go straight to libpng.
  bool read_rows(png::Region region, const std::function<void(const Rgba*, std::size_t y)>& take) {
    std::vector<Rgba> pixels(region.width);
    const png::RowTarget target{[&](std::size_t) { return pixels[0].data(); },
                                [&](std::size_t y) { take(pixels.data(), y); }};
    if (layout_ && !png::decode(*layout_, region, target)) layout_.reset();
    return layout_.has_value();
  }

  [[nodiscard]] std::string repaired_header(const PngChunk& header, Orientation rotation) const {
    if (rotation.is_upright()) return std::string(header.whole);
    const Size size = info.size.rotated(rotation);
    std::string data;
    put_big_endian(data, size.width);
    put_big_endian(data, size.height);
    return encode_png_chunk("IHDR",
                            data.append(header.data.substr(8, 4)) + '\0');  // not interlaced
  }

  /// Returns whether IEND was reached. Otherwise `rest` is the incomplete last chunk.
  bool take_chunks(std::string_view& rest) {
    while (true) {
      std::string_view after = rest;
      const std::optional<PngChunk> chunk = take_png_chunk(after);
      if (!chunk || (!chunk->has_valid_type() && (has_pixels_ || all_zero(as_bytes(rest)))))
        return false;
      rest = after;
      if (chunk->has_valid_crc()) {
        take_metadata(*chunk);
      } else if (chunk->is_metadata() || (has_pixels_ && chunk->data.empty())) {
        info.note(IssueCode::odd_header,
                  "the CRC of the " + printable(chunk->type) + " chunk is wrong");
        // Pillow does not check the CRCs that follow the pixels.
        if (has_pixels_) take_metadata(*chunk);
      } else {
        throw BadImage(IssueCode::bad_crc, printable(chunk->type));
      }
      if (chunk->type == "IEND") return true;
      last_type_ = chunk->type;
      ++chunk_count_;
    }
  }

  /// libpng inflates no part of a cut chunk, although it may lack only the end of its zlib stream.
  void close_last_chunk(std::string_view chunk) {
    constexpr std::size_t stream_end_bytes = 6;  // the end-of-block code and the Adler-32
    const std::string_view data = chunk.substr(8);
    const std::size_t length = big_endian(chunk.substr(0, 4));
    if (data.size() >= length || length - data.size() > stream_end_bytes) return;
    closed_ = file_.substr(0, file_.size() - chunk.size());
    file_ = closed_ += encode_png_chunk("IDAT", data);
  }

  void take_header(const std::optional<PngChunk>& chunk) {
    if (!chunk) throw BadImage(IssueCode::truncated);
    if (!chunk->has_valid_crc()) throw BadImage(IssueCode::bad_crc, printable(chunk->type));
    if (chunk->type == "CgBI") throw BadImage(IssueCode::unchecked, "Apple's variant of PNG");
    if (chunk->type != "IHDR" || chunk->data.size() != header_bytes) {
      throw BadImage(IssueCode::corrupt, "the PNG does not start with a header chunk");
    }
    set_size({big_endian(chunk->data.substr(0, 4)), big_endian(chunk->data.substr(4, 4))});
    // Deflate shrinks to a thousandth at best, so a false header cannot make us allocate.
    if (info.size.pixels() / 8 / 1032 > file_.size()) throw BadImage(IssueCode::truncated);
    const char colour = chunk->data[9];
    bits_ = static_cast<unsigned char>(chunk->data[8]);
    info.has_palette = colour == PNG_COLOR_TYPE_PALETTE;
    channels_ = (colour & PNG_COLOR_MASK_COLOR) == 0 || info.has_palette ? 1 : 3;
    if ((colour & PNG_COLOR_MASK_ALPHA) != 0) ++channels_;
    if (bits_ == 16) info.note(IssueCode::deep_samples, "16");
    if ((colour & PNG_COLOR_MASK_COLOR) == 0) info.note(IssueCode::grayscale);
    if ((colour & PNG_COLOR_MASK_ALPHA) != 0) info.note(IssueCode::transparency);
  }

  void take_metadata(const PngChunk& chunk) {
    has_pixels_ = has_pixels_ || chunk.type == "IDAT";
    if (chunk.type == "IDAT") return;
    if (!has_pixels_ && chunk.type[0] < 'a' && !is_one_of(chunk.type, std::array{"PLTE", "IEND"}))
      throw BadImage(IssueCode::unchecked, "a PNG with an unknown critical chunk");
    if (chunk.type == "tRNS") info.note(IssueCode::transparency);
    if (chunk.type == "acTL") frames_to_come_ = big_endian(chunk.data.substr(0, 4));
    if (chunk.type == "acTL" && frames_to_come_ > 1) info.note(IssueCode::animated);
    if (chunk.type == "fcTL") --frames_to_come_;
    if (holds_exif(chunk))
      exif_ = chunk.type == "eXIf" ? std::string(chunk.data) : chunk.text(max_inflated_bytes);
    if (chunk.keyword() == raw_exif_keyword)
      raw_exif_ = parse_raw_profile(chunk.text(max_inflated_bytes));
    if (chunk.keyword() == xmp_keyword) xmp_ = chunk.text(max_inflated_bytes);
    std::string content = chunk.inflated(max_inflated_bytes);
    if (content.size() > max_inflated_bytes) {
      info.note(IssueCode::huge_metadata, std::string(chunk.type));
    } else if (chunk.type == "iCCP") {
      info.profile = std::move(content);
    }
  }

  std::string_view file_;
  std::string closed_;                 ///< What `file_` points to after close_last_chunk().
  std::optional<png::Layout> layout_;  ///< Empty if only libpng may read the pixels.
  unsigned bits_ = 0;
  unsigned channels_ = 0;
  std::size_t chunk_count_ = 0;  ///< Between IHDR and IEND, or the first junk.
  std::string_view last_type_;
  std::int64_t frames_to_come_ = 0;
  bool has_pixels_ = false;
  bool is_cut_in_pixels_ = false;
  std::string exif_;
  std::string raw_exif_;
  std::string xmp_;
};

}  // namespace

std::unique_ptr<ImageDecoder> open_png(std::string_view file, std::uint64_t max_pixels) {
  return std::make_unique<PngDecoder>(file, max_pixels);
}

}  // namespace shard::image
