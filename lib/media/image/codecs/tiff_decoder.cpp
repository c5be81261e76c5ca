// The TIFF decoder, on libtiff. "Strip" here also stands for a tile.
#include <tiffio.h>
#include <zlib.h>

#include <algorithm>
#include <array>

#include "base/owned.h"
#include "media/image/decoder.h"

namespace shard::image {
namespace {

/// A TIFF handle on bytes in memory, which keeps its first error instead of printing it.
class TiffFile {
 public:
  explicit TiffFile(std::string_view file) : file_(file) {
    const Owned<TIFFOpenOptions, TIFFOpenOptionsFree> options(TIFFOpenOptionsAlloc());
    if (!options) throw std::bad_alloc();
    TIFFOpenOptionsSetErrorHandlerExtR(options.get(), on_error, this);
    TIFFOpenOptionsSetWarningHandlerExtR(options.get(), on_warning, this);
    tiff_.reset(TIFFClientOpenExt(
        "", "rm", this, read, read, seek, [](thandle_t) { return 0; },
        [](thandle_t handle) -> toff_t { return self(handle).file_.size(); }, nullptr, nullptr,
        options.get()));
    if (!tiff_) fail();
    error_text_ = {};  // earlier errors were about optional tags
    ran_out_ = false;
  }
  TiffFile(const TiffFile&) = delete;
  TiffFile& operator=(const TiffFile&) = delete;
  ~TiffFile() = default;

  [[nodiscard]] TIFF* get() const { return tiff_.get(); }

  template <class T>
  [[nodiscard]] T tag(ttag_t name) const {
    T value{};
    TIFFGetFieldDefaulted(get(), name, &value);
    return value;
  }

  [[nodiscard]] std::string_view bytes_tag(ttag_t name) const {
    std::uint32_t size = 0;
    char* bytes = nullptr;
    return TIFFGetField(get(), name, &size, &bytes) != 0 ? std::string_view(bytes, size) : "";
  }

  void require(bool holds) const {
    if (!holds || error_text_[0] != '\0') fail();
  }

  /// Returns false if the next page's directory cannot be read.
  bool next_page() {
    if (TIFFReadDirectory(get()) == 0) return false;
    error_text_ = {};
    ran_out_ = false;
    return true;
  }

  [[nodiscard]] bool has_failed() const { return ran_out_ || error_text_[0] != '\0'; }

 private:
  static TiffFile& self(void* handle) { return *static_cast<TiffFile*>(handle); }

  static tmsize_t read(thandle_t handle, void* into, tmsize_t wanted) {
    TiffFile& in = self(handle);
    const std::size_t count =
        in.file_.copy(static_cast<char*>(into), static_cast<std::size_t>(wanted),
                      std::min<std::uint64_t>(in.offset_, in.file_.size()));
    in.offset_ += count;
    in.ran_out_ = in.ran_out_ || count < static_cast<std::size_t>(wanted);
    return static_cast<tmsize_t>(count);
  }

  static toff_t seek(thandle_t handle, toff_t offset, int whence) {
    TiffFile& in = self(handle);
    if (whence != SEEK_SET) offset += whence == SEEK_CUR ? in.offset_ : in.file_.size();
    return in.offset_ = offset;
  }

  [[gnu::format(printf, 4, 0)]] static int on_error(TIFF* /*tiff*/, void* handle,
                                                    const char* /*module*/, const char* format,
                                                    va_list arguments) {
    auto& error_text = self(handle).error_text_;
    if (error_text[0] == '\0')
      std::vsnprintf(error_text.data(), error_text.size(), format, arguments);
    return 1;
  }

  /// The warnings of these codecs are about lost pixels; libtiff's others are about tags.
  [[gnu::format(printf, 4, 0)]] static int on_warning(TIFF* tiff, void* handle, const char* module,
                                                      const char* format, va_list arguments) {
    const std::string_view from = module != nullptr ? module : "";
    return from == "JPEGLib" || from.starts_with("Fax")
               ? on_error(tiff, handle, module, format, arguments)
               : 1;
  }

  [[noreturn]] void fail() const {
    if (ran_out_) throw BadImage(IssueCode::truncated);
    throw BadImage(IssueCode::corrupt,
                   error_text_[0] != 0 ? error_text_.data() : "its image data is damaged");
  }

  std::string_view file_;
  std::uint64_t offset_ = 0;
  bool ran_out_ = false;
  std::array<char, 200> error_text_{};
  Owned<TIFF, TIFFClose> tiff_;
};

class TiffDecoder final : public ImageDecoder {
 public:
  TiffDecoder(std::string_view file, std::uint64_t max_pixels)
      : ImageDecoder(max_pixels), file_(file), first_(file) {
    set_size(size_of(first_));
    take_tags();
    // The strips of all pages are checked through one buffer, which must fit the largest.
    TiffFile pages(file);
    strip_bytes_ = check_strip_bytes(pages);
    for (; TIFFLastDirectory(pages.get()) == 0; ++pages_) {
      if (!pages.next_page()) {
        if (pages.has_failed()) {
          info.note(IssueCode::suspect, "it points to a further page that cannot be read");
        } else {
          info.note(IssueCode::odd_header, "its pages form a loop");
        }
        break;
      }
      info.note(IssueCode::animated);
      count_pixels(size_of(pages));
      strip_bytes_ = std::max(strip_bytes_, check_strip_bytes(pages));
    }
  }

  [[nodiscard]] std::uint64_t work_bytes() const override { return 2 * strip_bytes_; }

  void read(Raster* out) override {
    verify_pages();
    if (out == nullptr) return;
    if (std::array<char, 1024> why{}; TIFFRGBAImageOK(first_.get(), why.data()) == 0) {
      throw BadImage(IssueCode::unchecked, "a TIFF whose samples are not colours");
    }
    // Asking for the stored orientation keeps libtiff from applying half of it.
    first_.require(TIFFReadRGBAImageOriented(first_.get(), info.size.width, info.size.height,
                                             reinterpret_cast<std::uint32_t*>(out->row(0)),
                                             first_.tag<std::uint16_t>(TIFFTAG_ORIENTATION),
                                             1) != 0);
    for (Rgba& pixel : out->pixels) {
      if (!info.has(IssueCode::transparency))
        pixel[3] = 255;  // libtiff takes any extra sample for alpha
      for (std::size_t i = 0; premultiplied_ && i < 3 && pixel[3] != 0; ++i) {
        pixel[i] = static_cast<std::uint8_t>(
            std::min(((pixel[i] * 255) + (pixel[3] / 2)) / pixel[3], 255));
      }
    }
  }

 private:
  static Size size_of(const TiffFile& page) {
    return {page.tag<std::uint32_t>(TIFFTAG_IMAGEWIDTH),
            page.tag<std::uint32_t>(TIFFTAG_IMAGELENGTH)};
  }

  /// Returns the size of a page's strips. Throws if that is out of proportion to the page.
  static std::uint64_t check_strip_bytes(const TiffFile& page) {
    TIFF* tiff = page.get();
    if (TIFFIsCODECConfigured(page.tag<std::uint16_t>(TIFFTAG_COMPRESSION)) == 0)
      throw BadImage(IssueCode::unchecked, "a TIFF with an unusual compression");
    const std::uint64_t bytes =
        TIFFIsTiled(tiff) != 0 ? TIFFTileSize64(tiff) : TIFFStripSize64(tiff);
    if (bytes == 0 || bytes / 4096 > std::max<std::uint64_t>(size_of(page).pixels(), 1 << 14)) {
      throw BadImage(IssueCode::corrupt, "its strips or tiles have an impossible size");
    }
    return bytes;
  }

  void take_tags() {
    const auto bits = first_.tag<std::uint16_t>(TIFFTAG_BITSPERSAMPLE);
    const auto colours = first_.tag<std::uint16_t>(TIFFTAG_PHOTOMETRIC);
    if (bits > 8) info.note(IssueCode::deep_samples, std::to_string(bits));
    if (colours == PHOTOMETRIC_SEPARATED) info.note(IssueCode::cmyk);
    if (colours <= PHOTOMETRIC_MINISBLACK) info.note(IssueCode::grayscale);
    info.has_palette = colours == PHOTOMETRIC_PALETTE;
    if (std::uint16_t tag = 0; TIFFGetField(first_.get(), TIFFTAG_ORIENTATION, &tag) == 0) {
      info.note_orientation(parse_xmp(first_.bytes_tag(TIFFTAG_XMLPACKET)));
    } else if (tag >= 1 && tag <= 8) {
      info.note_orientation({tag});
    }

    std::uint16_t extras = 0;
    std::uint16_t* kinds = nullptr;
    TIFFGetField(first_.get(), TIFFTAG_EXTRASAMPLES, &extras, &kinds);
    if (extras > 0 && kinds[0] != EXTRASAMPLE_UNSPECIFIED) {
      info.note(IssueCode::transparency);
      // libtiff premultiplies colours for us, but passes gray on as it is.
      premultiplied_ = kinds[0] == EXTRASAMPLE_ASSOCALPHA || !info.has(IssueCode::grayscale);
    }
    unsigned used = info.has(IssueCode::grayscale) || info.has_palette ? 1 : 3;
    used += (info.has(IssueCode::cmyk) ? 1U : 0U) + (info.has(IssueCode::transparency) ? 1U : 0U);
    info.extra_bands =
        std::max<unsigned>(first_.tag<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL), used) - used;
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
  std::size_t pages_ = 1;  ///< Whose directories can be read.
  std::uint64_t strip_bytes_ = 0;
  bool premultiplied_ = false;
};

}  // namespace

std::unique_ptr<ImageDecoder> open_tiff(std::string_view file, std::uint64_t max_pixels) {
  return std::make_unique<TiffDecoder>(file, max_pixels);
}

}  // namespace shard::image
