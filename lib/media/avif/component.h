// The interface of the AVIF component, a library loaded on demand since libavif is optional and
// brings several AV1 codecs with it.
#pragma once

#include <array>
#include <cstdint>
#include <exception>
#include <memory>
#include <string>
#include <string_view>

namespace shard::avif {

inline constexpr std::uint32_t max_frames = 100'000;
/// That of an AV1 frame. A damaged header can state a very thin image within the limit on pixels.
inline constexpr std::uint32_t max_side = 65'536;

/// What the component throws, besides std::bad_alloc.
struct AvifFailure : std::exception {
  enum class Cause : std::uint8_t { truncated, corrupt, unsupported, oversized, too_many_frames };

  AvifFailure(Cause why, std::string text) : cause(why), detail(std::move(text)) {}

  Cause cause;
  std::string detail;       ///< In libavif's words.
  std::uint32_t width = 0;  ///< Of an oversized image.
  std::uint32_t height = 0;
};

/// One decoded frame. Samples of more than 8 bits take two bytes.
struct YuvFrame {
  struct Channel {
    const std::uint8_t* samples = nullptr;  ///< Null if the frame has no such channel.
    std::size_t row_bytes = 0;
  };

  std::uint32_t width = 0;
  std::uint32_t height = 0;
  unsigned depth = 8;
  std::array<Channel, 4> channels{};  ///< Y, U, V and alpha.
  bool halves_columns = false;        ///< Of U and V.
  bool halves_rows = false;
  bool is_full_range = true;
  bool is_premultiplied = false;
  unsigned matrix = 0;  ///< As numbered in ITU-T H.273, like `primaries`.
  unsigned primaries = 0;
};

/// What the file's boxes say. The views last as long as the reader.
struct AvifHeader {
  std::uint32_t width = 0;
  std::uint32_t height = 0;
  std::uint32_t frames = 1;
  unsigned depth = 8;
  unsigned half_samples_per_pixel = 0;  ///< Such as 3 for 4:2:0 without alpha.
  bool is_gray = false;
  bool has_alpha = false;
  std::uint32_t orientation = 1;  ///< The boxes irot and imir, as an EXIF tag.
  std::string_view profile;
  std::string_view exif;
  std::string_view xmp;
  std::string_view coded;  ///< The part of the file that holds the frames.
  bool has_broken_exif = false;
  std::string irregularity;  ///< Why libavif's strict mode refuses the file, if it does.
};

/// Decodes on the calling thread. The file's bytes must outlive the reader.
class FrameReader {
 public:
  virtual ~FrameReader() = default;
  [[nodiscard]] virtual const AvifHeader& header() const = 0;
  /// Decodes the next frame, which lasts until the next call. It fails before allocating if the
  /// AV1 data claims more than `max_coded_pixels`.
  virtual YuvFrame next(std::uint64_t max_coded_pixels) = 0;
};

class AvifComponent {
 public:
  virtual ~AvifComponent() = default;
  /// Such as `libavif 1.4.1`.
  [[nodiscard]] virtual std::string version() const = 0;
  /// Reads the boxes, and allocates no pixels.
  [[nodiscard]] virtual std::unique_ptr<FrameReader> open(std::string_view file) const = 0;
};

/// The component's one symbol. See base/component.h.
inline constexpr const char* entry_point_name = "shard_avif_of_build";

}  // namespace shard::avif
