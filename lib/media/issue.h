// Issue and MediaResult: what a validator finds in a media file.
// docs/reference/images.md and media.md explain each code.
#pragma once

#include <shard/finding.h>
#include <shard/media.h>

#include <optional>

#include "base/message.h"
#include "media/image/pixels.h"

namespace shard {

enum class IssueCode : std::uint8_t {
  // Errors: pixels are lost, or the file is not an image.
  empty_file,
  all_zeros,
  html_page,
  lfs_pointer,
  apple_double,
  not_an_image,
  truncated,
  zeroed,
  bad_crc,
  corrupt,
  too_large,
  media_truncated,
  media_corrupt,
  not_media,
  unsupported,
  // Warnings that rewriting cannot fix.
  suspect,
  data_dropped,
  not_processed,
  media_suspect,
  media_empty,
  // Warnings: some loaders fail on the file.
  wrong_extension,
  cmyk,
  orientation,
  missing_end_marker,
  stray_bytes,
  odd_header,
  deep_samples,
  animated,
  broken_exif,
  huge_metadata,
  // Notes.
  unchecked,
  media_unchecked,
  trailing_bytes,
  extreme_shape,
  grayscale,
  transparency,
};

struct Issue {
  IssueCode code;
  Message detail{};      ///< Replaces `{}` in the code's wording.
  std::string remedy{};  ///< What to install, if that is why an image is unchecked.

  [[nodiscard]] Severity severity() const;
  /// Whether this is a warning that the mode `fix` tries to remove.
  [[nodiscard]] bool is_fixable() const {
    return code >= IssueCode::wrong_extension && code < IssueCode::unchecked;
  }
  /// The text, with the options that it mentions as data, for use in an Error.
  [[nodiscard]] Message to_message() const;
  [[nodiscard]] Finding at(Location where) const;
};

/// Recognises the error page or the git-lfs pointer that a failed download leaves.
std::optional<IssueCode> find_failed_download(std::string_view file);

struct MediaResult {
  std::vector<Issue> issues;  ///< Of the file as it will be stored. An error is the only issue.
  std::optional<std::string> rewritten;
  std::optional<MediaInfo> media;  ///< For audio and video only.

  // For images only:
  image::Size original;  ///< 0 by 0 if the image could not be opened.
  image::Size stored;
  bool is_jpeg = false;  ///< As it will be stored.
  bool is_avif = false;  ///< As it was read, so the result depends on avif_decoder_version().
  bool resized = false;
  bool rotated = false;  ///< Or mirrored.
  Orientation orientation;
  std::string seek_points;           ///< For the index: see IndexedImage.
  std::optional<image::Plane> luma;  ///< From decode_luma(): upright, at its analysis_size().

  [[nodiscard]] bool is_bad() const {
    return !issues.empty() && issues[0].severity() == Severity::error;
  }
};

}  // namespace shard
