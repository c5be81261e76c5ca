// ImageOptions: how the jobs that write shards validate, filter and rewrite images.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

namespace shard {

/// 16384 x 16384. A header that claims more is an error, found before anything is allocated.
inline constexpr std::uint64_t default_max_pixels = std::uint64_t{1} << 28;

enum class ImageMode : std::uint8_t {
  check,   ///< Validate, store the bytes untouched, and skip samples with a bad image.
  trust,   ///< Do not validate.
  fix,     ///< As `check`, but rewrite images that loaders mishandle, losslessly where possible.
  encode,  ///< Make every image an upright 8-bit JPEG, in the field `jpg`.
  /// `encode` if a size is given. Otherwise `trust` when converting, and `check` when packing.
  automatic,
};

struct ImageOptions {
  ImageMode mode = ImageMode::automatic;
  std::uint64_t max_pixels = default_max_pixels;
  /// The field to rewrite and to filter by. Required if a sample has several that are no masks.
  std::string field;

  /// Filters on the original size. Dropped samples are listed, but do not count for `max_skipped`.
  std::optional<std::uint32_t> min_side;
  std::optional<double> max_aspect;

  /// For `encode`: upper limits on the shorter side and on the longer side.
  std::optional<std::uint32_t> resize;
  std::optional<std::uint32_t> max_side;

  /// For `fix` and `encode`.
  std::optional<int> quality;  ///< From 1 to 100. By default 90, and 95 for `fix`.
  std::array<std::uint8_t, 3> background{255, 255, 255};  ///< What transparency is blended on.
  bool orient = true;             ///< Apply the EXIF orientation, or else keep it as a tag.
  bool allow_misaligned = false;  ///< Leave masks and annotations as they are, whatever happens.
};

/// Measures of an image's quality, each from 0 to 1.
struct PictureScores {
  double sharpness = 0;
  double brightness = 0;
  double contrast = 0;
};

}  // namespace shard
