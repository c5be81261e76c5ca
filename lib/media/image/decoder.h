// ImageDecoder: the interface of the decoders, one for each image format.
#pragma once

#include <exception>
#include <optional>

#include "formats/image/sniff.h"
#include "media/image/mask.h"
#include "media/image/pixels.h"
#include "media/issue.h"

namespace shard::image {

/// Thrown by decoders and encoders. It never leaves this module.
struct BadImage : std::exception {
  explicit BadImage(IssueCode code, Message detail = {}) : issue{code, std::move(detail)} {}
  Issue issue;
};

/// Opening an image gives its size; reading it may add issues.
struct ImageInfo {
  ImageFormat format = ImageFormat::jpeg;
  Size size;
  Orientation orientation;
  std::string profile;  ///< ICC.
  bool has_palette = false;
  bool has_lost_range = false;  ///< Set by note_if_range_lost().
  unsigned extra_bands = 0;     ///< Besides the colours and alpha.
  std::vector<Issue> issues;

  /// Adds an issue, unless it is there already.
  void note(IssueCode code, std::string detail = {});
  /// The orientation is EXIF's, or else XMP's, as for Pillow. Either may be empty.
  void note_metadata(std::string_view exif, std::string_view xmp);
  void note_orientation(Orientation found);
  /// Notes an issue, and returns true, if reducing to eight bits has left `raster` nearly black.
  bool note_if_range_lost(const Raster& raster);
  void note_trailing(std::size_t bytes);
  [[nodiscard]] bool has(IssueCode code) const;
  /// Whether the image is grey, and stays so when it is blended with `background`.
  [[nodiscard]] bool is_gray_on(Rgba background) const;
};

/// Construction reads the headers only. Every call may throw BadImage. The file's bytes must
/// outlive the decoder, which is for one thread.
class ImageDecoder {
 public:
  explicit ImageDecoder(std::uint64_t max_pixels) : max_pixels_(max_pixels) {}
  ImageDecoder(const ImageDecoder&) = delete;
  ImageDecoder& operator=(const ImageDecoder&) = delete;
  virtual ~ImageDecoder() = default;

  /// The bytes that read() allocates besides its output, if they grow with the image.
  [[nodiscard]] virtual std::uint64_t work_bytes() const { return 0; }
  /// Verifies the whole file, and stores its first frame in `out` unless that is null.
  virtual void read(Raster* out) = 0;

  /// As read() without pixels, but may return seek points that make read_crop() faster.
  virtual std::string read_seek_points() {
    read(nullptr);
    return {};
  }

  /// What read_planes() and the scaling after it allocate.
  [[nodiscard]] virtual std::uint64_t planes_bytes(Size at_least) const;
  /// As read(), but may give less than the full resolution, down to `luma` and `chroma`.
  virtual Planes read_planes(Size luma, Size chroma, Rgba background);

  /// Only the first plane of read_planes().
  virtual Plane read_luma(Size at_least, Rgba background) {
    return std::move(read_planes(at_least, at_least, background)[0]);
  }

  /// What read_rgb() allocates, besides work_bytes().
  [[nodiscard]] virtual std::uint64_t rgb_bytes() const {
    return sizeof(Rgba) * info.size.pixels();
  }
  /// As read(), but writes three bytes for each pixel.
  virtual void read_rgb(std::span<std::byte> rgb);

  /// As read(), but may decode only the area and the resolution that the crop needs. Allocates at
  /// most two rasters, besides work_bytes().
  virtual DecodedCrop read_crop(const CropSpec& crop);

  /// As read(), but gives palette indices or the stored grey values. Throws IssueCode::unchecked if
  /// the pixels are not single integers of up to 16 bits. Allocates at most three rasters, besides
  /// work_bytes().
  virtual Mask read_mask();

  /// After read(): the file with its warnings fixed and `rotation` applied, but its coded pixels
  /// intact. Nothing if that takes an encoder.
  virtual std::optional<std::string> repair(Orientation /*rotation*/) { return std::nullopt; }

  ImageInfo info;

 protected:
  /// Enforces the pixel limits. Call before decoding each frame; set_size() does for the first.
  void count_pixels(Size frame);
  void set_size(Size size);

 private:
  std::uint64_t max_pixels_;
  std::uint64_t pixels_so_far_ = 0;
};

std::unique_ptr<ImageDecoder> open_jpeg(std::string_view file, std::uint64_t max_pixels);
std::unique_ptr<ImageDecoder> open_png(std::string_view file, std::uint64_t max_pixels);
std::unique_ptr<ImageDecoder> open_webp(std::string_view file, std::uint64_t max_pixels);
std::unique_ptr<ImageDecoder> open_gif(std::string_view file, std::uint64_t max_pixels);
std::unique_ptr<ImageDecoder> open_bmp(std::string_view file, std::uint64_t max_pixels);
std::unique_ptr<ImageDecoder> open_tiff(std::string_view file, std::uint64_t max_pixels);
std::unique_ptr<ImageDecoder> open_avif(std::string_view file, std::uint64_t max_pixels);

/// Chooses by content. Throws BadImage, with IssueCode::unchecked if the format has no decoder.
std::unique_ptr<ImageDecoder> open_image(std::string_view file, std::uint64_t max_pixels);

inline const std::uint8_t* unsigned_data(std::string_view bytes) {
  return reinterpret_cast<const std::uint8_t*>(bytes.data());
}

}  // namespace shard::image
