#include <tiffio.h>
#include <zlib.h>

#include <algorithm>
#include <array>

#include "base/owned.h"
#include "media/image/decoder.h"

namespace shard::image {
namespace {

/// A TIFF handle on bytes in memory, which keeps its first complaint instead of printing it.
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
    complaint_ = {};  // about tags that it could do without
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
    if (!holds || complaint_[0] != '\0') fail();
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
    auto& complaint = self(handle).complaint_;
    if (complaint[0] == '\0') std::vsnprintf(complaint.data(), complaint.size(), format, arguments);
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
                   complaint_[0] != 0 ? complaint_.data() : "its picture data is damaged");
  }

  std::string_view file_;
  std::uint64_t offset_ = 0;
  bool ran_out_ = false;
  std::array<char, 200> complaint_{};
  Owned<TIFF, TIFFClose> tiff_;
};

class TiffDecoder final : public Decoder {
 public:
  TiffDecoder(std::string_view file, std::uint64_t max_pixels)
      : Decoder(max_pixels), file_(file), first_(file) {
    set_size(size_of(first_));
    if (TIFFIsCODECConfigured(first_.tag<std::uint16_t>(TIFFTAG_COMPRESSION)) == 0) {
      throw BadImage(IssueCode::unchecked, "a TIFF with an unusual compression");
    }
    take_tags();
    // The pieces of all pages are checked through one buffer, which must suit the largest.
    const TiffFile pages(file);
    piece_bytes_ = admit_pieces(pages);
    while (TIFFLastDirectory(pages.get()) == 0) {
      if (TIFFReadDirectory(pages.get()) == 0) pages.require(false);
      info.note(IssueCode::animated);
      admit(size_of(pages));
      piece_bytes_ = std::max(piece_bytes_, admit_pieces(pages));
    }
  }

  [[nodiscard]] std::uint64_t work_bytes() const override { return 2 * piece_bytes_; }

  void read(Raster* out) override {
    verify_pages();
    if (out == nullptr) return;
    if (std::array<char, 1024> why{}; TIFFRGBAImageOK(first_.get(), why.data()) == 0) {
      throw BadImage(IssueCode::unchecked, "a TIFF whose samples are not a picture's");
    }
    // Asking for the orientation that it has keeps libtiff from applying half of it.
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

  /// Returns the size of a page's strips or tiles, which must bear some relation to its own.
  static std::uint64_t admit_pieces(const TiffFile& page) {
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

  /// libtiff stops inflating once a piece is full, and so never sees the checksum at its end.
  bool holds_its_checksum(const TiffFile& page, std::uint32_t piece, char* buffer) const {
    const auto compression = page.tag<std::uint16_t>(TIFFTAG_COMPRESSION);
    if (compression != COMPRESSION_ADOBE_DEFLATE && compression != COMPRESSION_DEFLATE) return true;
    if (page.tag<std::uint16_t>(TIFFTAG_FILLORDER) != FILLORDER_MSB2LSB) return true;
    const std::string_view packed =
        file_.substr(std::min<std::uint64_t>(TIFFGetStrileOffset(page.get(), piece), file_.size()),
                     TIFFGetStrileByteCount(page.get(), piece));
    uLongf size = piece_bytes_;
    return uncompress(reinterpret_cast<Bytef*>(buffer), &size, unsigned_data(packed),
                      packed.size()) == Z_OK;
  }

  void verify_pages() const {
    const auto buffer = std::make_unique_for_overwrite<char[]>(piece_bytes_);
    const TiffFile page(file_);
    TIFF* tiff = page.get();
    do {
      const bool tiled = TIFFIsTiled(tiff) != 0;
      const auto read_piece = tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
      const std::uint32_t pieces = tiled ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff);
      for (std::uint32_t piece = 0; piece < pieces; ++piece) {
        page.require(read_piece(tiff, piece, buffer.get(), static_cast<tmsize_t>(piece_bytes_)) >=
                     0);
        page.require(holds_its_checksum(page, piece, buffer.get()));
      }
    } while (TIFFReadDirectory(tiff) != 0);
  }

  std::string_view file_;
  TiffFile first_;
  std::uint64_t piece_bytes_ = 0;
  bool premultiplied_ = false;
};

}  // namespace

std::unique_ptr<Decoder> open_tiff(std::string_view file, std::uint64_t max_pixels) {
  return std::make_unique<TiffDecoder>(file, max_pixels);
}

}  // namespace shard::image
