// ImageProcessor: the image module's entry point. Validates, rewrites and decodes images.
#pragma once

#include <shard/images.h>

#include "base/memory/budget.h"
#include "base/memory/shares.h"
#include "formats/labels/image_transform.h"
#include "media/image/mask.h"
#include "media/image/pixel_format.h"
#include "media/issue.h"

namespace shard::image {

inline constexpr std::uint64_t max_file_bytes = std::uint64_t{1} << 30;

/// The error for a file above max_file_bytes, which is never loaded.
Issue oversized_file();

/// Returns `symptom`, unless the file has a zeroed tail, which is then the real cause.
Issue root_cause(std::string_view file, const Issue& symptom);

/// Thread-safe. Threads wait for each other to keep decoded pixels within a share of
/// `memory_bytes`.
class ImageProcessor {
 public:
  ImageProcessor(const ImageOptions& options, std::uint64_t memory_bytes)
      : options_(options),
        pixel_memory_(memory_share::decoded_pixels.of(memory_bytes), memory_bytes) {}

  /// Validates `file`, whose format `field` claims. The modes `fix` and `encode` apply only with
  /// `may_rewrite`, and only then are seek points recorded. Throws Error, naming `where`, if the
  /// image needs more than all the memory.
  MediaResult process(std::string_view file, std::string_view field, const Location& where,
                      bool may_rewrite = false);

  /// Validates as process() does, without rewriting, and also returns the luma plane.
  MediaResult decode_luma(std::string_view file, std::string_view field, const Location& where);
  /// Returns the size and the orientation. Ignore the result's issues.
  [[nodiscard]] MediaResult read_header(std::string_view file) const;
  /// A JPEG whose longer side is `side` at most. Empty if it cannot be decoded.
  std::string thumbnail(std::string_view file, const Location& where, std::uint32_t side,
                        bool is_upright = true);

  /// Fills `rgb` with the crop that `choose` returns for the image's unrotated size. Damage outside
  /// the crop may go unnoticed. Returns the issue if decoding fails, or IssueCode::deep_samples
  /// if it succeeds, but eight bits have left the image nearly black.
  std::optional<Issue> decode_crop(std::string_view file, const Location& where,
                                   const std::function<CropSpec(Size)>& choose,
                                   std::span<std::byte> rgb, const PixelFormat& format);
  using Placement = std::function<std::pair<std::span<std::byte>, bool>(Size)>;
  /// As decode_crop(), but decodes the whole image at its own size. `place` returns the memory
  /// for that size, and whether to mirror the image. It misses no damage, and a JPEG gets libjpeg's
  /// pixels, as in Pillow.
  std::optional<Issue> decode_full_size(std::string_view file, const Location& where,
                                        const Placement& place, const PixelFormat& format);
  /// Passes the file's values to `take`. Returns the issue if decoding fails, which is
  /// IssueCode::unchecked if the image is intact but does not hold one integer for each pixel.
  std::optional<Issue> decode_mask(std::string_view file, const Location& where,
                                   const std::function<void(const Mask&)>& take);

  /// Rewrites a PNG by nearest neighbour, with its own values, type and palette. `result` is what
  /// process() has returned for it, and is updated. Returns the issue if decoding fails.
  std::optional<Issue> transform_mask(std::string_view file, const Location& where,
                                      const labels::ImageTransform& change, MediaResult& result);

  [[nodiscard]] std::uint64_t max_pixels() const { return options_.max_pixels; }

 private:
  ImageOptions options_;
  MemoryBudget pixel_memory_;
};

/// From the header alone, and without an EXIF orientation applied. 0 by 0 if it cannot be read.
Size stored_size(std::string_view file);

/// The size at which `encode` stores an upright image, which is never enlarged.
Size fit(Size size, const ImageOptions& options);

/// Such as `libjpeg-turbo 2.1.5`: what the bytes of rewritten images depend on.
std::string codec_versions();

inline constexpr const char* no_avif_decoder = "none";
/// Such as `libavif 1.4.1`, or no_avif_decoder. This loads the AVIF component.
std::string avif_decoder_version();

}  // namespace shard::image
