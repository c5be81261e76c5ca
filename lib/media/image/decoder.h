// One image, opened by the library for its format.
#pragma once

#include <optional>

#include "formats/image/sniff.h"
#include "media/image/issue.h"
#include "media/image/pixels.h"

namespace shard::image {

/// What is known of an image. Opening it tells the size; reading it may add issues.
struct ImageInfo {
  ImageFormat format = ImageFormat::jpeg;
  Size size;
  Orientation orientation;
  std::string profile;  ///< ICC.
  std::vector<Issue> issues;

  /// Notes each flaw once.
  void note(IssueCode code, std::string detail = {});
  void note_exif(std::string_view block);
  void note_orientation(Orientation found);
  /// Whether scaling to eight bits has left next to nothing of `raster`. Notes it if so.
  bool note_if_flattened(const Raster& raster);
  void note_trailing(std::size_t bytes);
  [[nodiscard]] bool has(IssueCode code) const;
};

/// Construction reads the headers only. Every call may throw BadImage. The file's bytes must
/// outlive the decoder, which is for one thread.
class Decoder {
 public:
  explicit Decoder(std::uint64_t max_pixels) : max_pixels_(max_pixels) {}
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  virtual ~Decoder() = default;

  /// What read() allocates besides its output, if that grows with the picture.
  [[nodiscard]] virtual std::uint64_t work_bytes() const { return 0; }
  /// Verifies the whole file, and stores its first frame in `out` unless that is null.
  virtual void read(Raster* out) = 0;

  /// What read_planes() and the scaling after it allocate.
  [[nodiscard]] virtual std::uint64_t planes_bytes(Size at_least) const;
  /// As read(), but may give less than the full resolution, down to `luma` and `chroma`.
  virtual Planes read_planes(Size luma, Size chroma, Rgba background);

  /// The first of those planes alone.
  virtual Plane read_luma(Size at_least, Rgba background) {
    return std::move(read_planes(at_least, at_least, background)[0]);
  }

  /// What read_rgb() allocates, besides work_bytes().
  [[nodiscard]] virtual std::uint64_t rgb_bytes() const {
    return sizeof(Rgba) * info.size.pixels();
  }
  /// As read(), but hands the pixels over as RGB, a `strip` of rgb_strip_bytes at a time.
  virtual void read_rgb(std::span<std::byte> strip, const RgbSink& take);

  /// As read(), but perhaps only as far and as finely as the view needs. It allocates no more than
  /// two rasters, besides work_bytes().
  virtual Patch read_patch(const View& view);

  /// After read(): the file with its coded pixels intact and its warnings mended, and with
  /// `turn` applied to it. Nothing if that cannot be done without decoding.
  virtual std::optional<std::string> repair(Orientation /*turn*/) { return std::nullopt; }

  ImageInfo info;

 protected:
  /// To be called for each frame before it is decoded, and for the first when it is opened.
  void admit(Size frame);
  void set_size(Size size);

 private:
  std::uint64_t max_pixels_;
  std::uint64_t pixels_so_far_ = 0;
};

std::unique_ptr<Decoder> open_jpeg(std::string_view file, std::uint64_t max_pixels);
std::unique_ptr<Decoder> open_png(std::string_view file, std::uint64_t max_pixels);
std::unique_ptr<Decoder> open_webp(std::string_view file, std::uint64_t max_pixels);
std::unique_ptr<Decoder> open_gif(std::string_view file, std::uint64_t max_pixels);
std::unique_ptr<Decoder> open_bmp(std::string_view file, std::uint64_t max_pixels);
std::unique_ptr<Decoder> open_tiff(std::string_view file, std::uint64_t max_pixels);

/// Chooses by content. Throws BadImage, with IssueCode::unchecked for a format that we only
/// recognise.
std::unique_ptr<Decoder> open_image(std::string_view file, std::uint64_t max_pixels);

inline const std::uint8_t* unsigned_data(std::string_view bytes) {
  return reinterpret_cast<const std::uint8_t*>(bytes.data());
}

}  // namespace shard::image
