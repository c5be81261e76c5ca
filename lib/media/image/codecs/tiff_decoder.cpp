// The TIFF decoder, on libtiff. "Strip" here also stands for a tile.
#include <zlib.h>

#include <algorithm>

#include "media/image/codecs/tiff_pixels.h"

namespace shard::image {
namespace {

class TiffDecoder final : public ImageDecoder {
 public:
  TiffDecoder(std::string_view file, std::uint64_t max_pixels)
      : ImageDecoder(max_pixels), file_(file), first_(file), layout_(first_) {
    set_size(first_.size());
    take_tags();
    // The strips of all pages are checked through one buffer, which must fit the largest.
    TiffFile pages(file);
    strip_bytes_ = check_strip_bytes(pages);
    for (; TIFFLastDirectory(pages.get()) == 0; ++pages_) {
      if (!pages.next_page()) {
        if (pages.has_failed()) {
          info.note(IssueCode::suspect, "the TIFF refers to another page that cannot be read");
        } else {
          info.note(IssueCode::odd_header, "the TIFF's pages form a loop");
        }
        break;
      }
      if (is_frame(pages)) info.note(IssueCode::animated);
      count_pixels(pages.size());
      strip_bytes_ = std::max(strip_bytes_, check_strip_bytes(pages));
    }
  }

  [[nodiscard]] std::uint64_t work_bytes() const override {
    return (layout_.planes() + 1) * strip_bytes_;
  }

  void read(Raster* out) override {
    verify_pages();
    if (out != nullptr) read_tiff_pixels(file_, *out);
  }

  Mask read_mask() override {
    if (layout_.photometric > PHOTOMETRIC_PALETTE) return ImageDecoder::read_mask();
    verify_pages();
    return read_tiff_mask(file_);
  }

 private:
  /// Overviews, thumbnails and transparency masks belong to the first page.
  [[nodiscard]] bool is_frame(const TiffFile& page) const {
    const auto kind = page.tag<std::uint32_t>(TIFFTAG_SUBFILETYPE);
    const bool is_overview =
        (kind & FILETYPE_REDUCEDIMAGE) != 0 && page.size().pixels() < info.size.pixels();
    return !is_overview && (kind & FILETYPE_MASK) == 0;
  }

  /// Returns the size of a page's strips. Throws if that is out of proportion to the page.
  static std::uint64_t check_strip_bytes(const TiffFile& page) {
    TIFF* tiff = page.get();
    const auto compression = page.tag<std::uint16_t>(TIFFTAG_COMPRESSION);
    const bool is_deep_jpeg =
        compression == COMPRESSION_JPEG && page.tag<std::uint16_t>(TIFFTAG_BITSPERSAMPLE) > 8;
    if (TIFFIsCODECConfigured(compression) == 0 || is_deep_jpeg)
      throw BadImage(IssueCode::unchecked, "a TIFF with an unusual compression");
    const std::uint64_t bytes =
        TIFFIsTiled(tiff) != 0 ? TIFFTileSize64(tiff) : TIFFStripSize64(tiff);
    if (bytes == 0 || bytes / 4096 > std::max<std::uint64_t>(page.size().pixels(), 1 << 14)) {
      throw BadImage(IssueCode::corrupt, "the strips or tiles have an impossible size");
    }
    return bytes;
  }

  void take_tags() {
    if (layout_.bits > 8) info.note(IssueCode::deep_samples, std::to_string(layout_.bits));
    if (layout_.photometric == PHOTOMETRIC_SEPARATED) info.note(IssueCode::cmyk);
    if (layout_.is_gray()) info.note(IssueCode::grayscale);
    info.has_palette = layout_.photometric == PHOTOMETRIC_PALETTE;
    if (std::uint16_t tag = 0; TIFFGetField(first_.get(), TIFFTAG_ORIENTATION, &tag) == 0) {
      info.note_orientation(parse_xmp(first_.bytes_tag(TIFFTAG_XMLPACKET)));
    } else if (tag >= 1 && tag <= 8) {
      info.note_orientation({tag});
    }
    if (layout_.has_alpha) info.note(IssueCode::transparency);
    info.extra_bands = layout_.extra_bands();
    info.profile = first_.bytes_tag(TIFFTAG_ICCPROFILE);
  }

  /// libtiff stops inflating once a strip is full, and so never sees the checksum at its end.
  bool has_valid_checksum(const TiffFile& page, std::uint32_t strip, char* buffer) const {
    const auto compression = page.tag<std::uint16_t>(TIFFTAG_COMPRESSION);
    if (compression != COMPRESSION_ADOBE_DEFLATE && compression != COMPRESSION_DEFLATE) return true;
    if (page.tag<std::uint16_t>(TIFFTAG_FILLORDER) != FILLORDER_MSB2LSB) return true;
    const std::string_view packed =
        file_.substr(std::min<std::uint64_t>(TIFFGetStrileOffset(page.get(), strip), file_.size()),
                     TIFFGetStrileByteCount(page.get(), strip));
    uLongf size = strip_bytes_;
    return uncompress(reinterpret_cast<Bytef*>(buffer), &size, unsigned_data(packed),
                      packed.size()) == Z_OK;
  }

  void verify_pages() const {
    const auto buffer = std::make_unique_for_overwrite<char[]>(strip_bytes_);
    TiffFile page(file_);
    TIFF* tiff = page.get();
    for (std::size_t number = 0; number < pages_; ++number) {
      if (number > 0) page.require(page.next_page());
      const bool tiled = TIFFIsTiled(tiff) != 0;
      const auto read_strip = tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
      const std::uint32_t strips = tiled ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff);
      for (std::uint32_t strip = 0; strip < strips; ++strip) {
        // GDAL leaves out the blocks that hold no data.
        if (TIFFGetStrileOffset(tiff, strip) == 0 && TIFFGetStrileByteCount(tiff, strip) == 0)
          throw BadImage(IssueCode::unchecked, "a sparse TIFF");
        page.require(read_strip(tiff, strip, buffer.get(), static_cast<tmsize_t>(strip_bytes_)) >=
                     0);
        page.require(has_valid_checksum(page, strip, buffer.get()));
      }
    }
  }

  std::string_view file_;
  TiffFile first_;
  TiffLayout layout_;
  std::size_t pages_ = 1;  ///< Whose directories can be read.
  std::uint64_t strip_bytes_ = 0;
};

}  // namespace

std::unique_ptr<ImageDecoder> open_tiff(std::string_view file, std::uint64_t max_pixels) {
  return std::make_unique<TiffDecoder>(file, max_pixels);
}

}  // namespace shard::image
