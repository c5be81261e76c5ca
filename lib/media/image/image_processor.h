// The image module's one entrance: validates an image and, as the options ask, rewrites it.
#pragma once

#include <shard/images.h>

#include <optional>

#include "base/memory/budget.h"
#include "base/memory/shares.h"
#include "media/image/issue.h"
#include "media/image/pixels.h"

namespace shard::image {

inline constexpr std::uint64_t max_file_bytes = std::uint64_t{1} << 30;

/// The error for a file above that limit, which is not to be loaded.
Issue oversized_file();

struct ImageResult {
  /// Of the image as it is to be stored. An error comes alone.
  std::vector<Issue> issues;
  Size original;  ///< 0 by 0 if it could not be opened.
  Size stored;
  std::optional<std::string> rewritten;
  bool is_jpeg = false;   ///< As it is to be stored.
  bool reshaped = false;  ///< Resized, mirrored or turned.

  Orientation orientation;
  std::optional<Plane> luma;  ///< From look(): upright, at its judging_size().

  [[nodiscard]] bool is_bad() const {
    return !issues.empty() && issues[0].severity() == Severity::error;
  }
};

/// Thread-safe. Decoded pixels take their turn within a share of `memory_bytes`.
class ImageProcessor {
 public:
  ImageProcessor(const ImageOptions& options, std::uint64_t memory_bytes)
      : options_(options),
        pixel_memory_(memory_share::decoded_pixels.of(memory_bytes), memory_bytes) {}

  /// `field` is what the file's name claims. Only with `may_rewrite` do the modes `fix` and
  /// `encode` apply. Throws Error, naming `where`, if the picture needs more than all the memory.
  ImageResult examine(std::string_view file, std::string_view field, const Location& where,
                      bool may_rewrite = false);

  /// As examine() without rewriting, but it decodes what it validates.
  ImageResult look(std::string_view file, std::string_view field, const Location& where);
  /// Reads only the headers, and gives no issues.
  [[nodiscard]] ImageResult measure(std::string_view file) const;
  /// An upright JPEG whose longer side is `side` at most. Empty if it cannot be decoded.
  std::string thumbnail(std::string_view file, const Location& where, std::uint32_t side);

  /// Decodes the first frame to RGB, as it is stored, and hands that over a `strip` of
  /// rgb_strip_bytes at a time. Returns why it could not, perhaps after some strips.
  std::optional<Issue> decode(std::string_view file, const Location& where,
                              std::span<std::byte> strip, const RgbSink& take);

  /// Fills `rgb` with the view that `choose` gives for the picture's size, as it is stored. Damage
  /// beyond the view may go unseen. Returns why it could not.
  std::optional<Issue> render(std::string_view file, const Location& where,
                              const std::function<View(Size)>& choose, std::span<std::byte> rgb);

  [[nodiscard]] std::uint64_t max_pixels() const { return options_.max_pixels; }

 private:
  ImageOptions options_;
  MemoryBudget pixel_memory_;
};

/// The size at which `encode` stores an upright picture. It is never larger.
Size fit(Size size, const ImageOptions& options);

/// Such as `libjpeg-turbo 2.1.5`: what the bytes of rewritten images depend on.
std::string codec_versions();

}  // namespace shard::image
