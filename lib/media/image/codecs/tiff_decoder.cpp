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

  void require(bool holds) const {
    if (!holds || error_text_[0] != '\0') fail();
  }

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
                   error_text_[0] != 0 ? error_text_.data() : "its picture data is damaged");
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
    if (TIFFIsCODECConfigured(first_.tag<std::uint16_t>(TIFFTAG_COMPRESSION)) == 0) {
      throw BadImage(IssueCode::unchecked, "a TIFF with an unusual compression");
    }
    take_tags();
    // The strips of all pages are checked through one buffer, which must fit the largest.
    const TiffFile pages(file);
    strip_bytes_ = check_strip_bytes(pages);
    while (TIFFLastDirectory(pages.get()) == 0) {
      if (TIFFReadDirectory(pages.get()) == 0) pages.require(false);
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
      throw BadImage(IssueCode::unchecked, "a TIFF whose samples are not a picture's");
    }
    // Asking for the stored orientation keeps libtiff from applying half of it.
    first_.require(TIFFReadRGBAImageOriented(first_.get(), info.size.width, info.size.height,
                                             reinterpret_cast<std::uint32_t*>(out->row(0)),
                                             static_cast<int>(info.orientation.tag), 1) != 0);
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
    const auto orientation = first_.tag<std::uint16_t>(TIFFTAG_ORIENTATION);
    if (bits > 8) info.note(IssueCode::deep_samples, std::to_string(bits));
    if (colours == PHOTOMETRIC_SEPARATED) info.note(IssueCode::cmyk);
    if (colours <= PHOTOMETRIC_MINISBLACK) info.note(IssueCode::grayscale);
    if (orientation >= 1 && orientation <= 8) info.note_orientation({orientation});

    std::uint16_t extras = 0;
    std::uint16_t* kinds = nullptr;
    TIFFGetField(first_.get(), TIFFTAG_EXTRASAMPLES, &extras, &kinds);
    if (extras > 0 && kinds[0] != EXTRASAMPLE_UNSPECIFIED) {
      info.note(IssueCode::transparency);
      // libtiff premultiplies colours for us, but passes gray on as it is.
      premultiplied_ = kinds[0] == EXTRASAMPLE_ASSOCALPHA || !info.has(IssueCode::grayscale);
    }
    std::uint32_t bytes = 0;
    char* profile = nullptr;
    if (TIFFGetField(first_.get(), TIFFTAG_ICCPROFILE, &bytes, &profile) != 0) {
      info.profile.assign(profile, bytes);
    }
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
    const TiffFile page(file_);
    TIFF* tiff = page.get();
    do {
      const bool tiled = TIFFIsTiled(tiff) != 0;
      const auto read_strip = tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
      const std::uint32_t strips = tiled ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff);
      for (std::uint32_t strip = 0; strip < strips; ++strip) {
        page.require(read_strip(tiff, strip, buffer.get(), static_cast<tmsize_t>(strip_bytes_)) >=
                     0);
        page.require(has_valid_checksum(page, strip, buffer.get()));
      }
    } while (TIFFReadDirectory(tiff) != 0);
  }

  std::string_view file_;
  TiffFile first_;
  std::uint64_t strip_bytes_ = 0;
  bool premultiplied_ = false;
};

}  // namespace

std::unique_ptr<ImageDecoder> open_tiff(std::string_view file, std::uint64_t max_pixels) {
  return std::make_unique<TiffDecoder>(file, max_pixels);
}

}  // namespace shard::image
