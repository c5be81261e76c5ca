// Issue: one thing that is wrong with a media file. docs/images.md explains each code.
#pragma once

#include <shard/finding.h>

#include "base/message.h"

namespace shard {

enum class IssueCode : std::uint8_t {
  // Errors: pixels are lost, or it is no image.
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
  // Warnings: some loaders fail on it.
  suspect,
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
  trailing_bytes,
  extreme_shape,
  grayscale,
  transparency,
};

struct Issue {
  IssueCode code;
  Message detail{};  ///< Replaces `{}` in the code's wording.

  [[nodiscard]] Severity severity() const;
  /// The text, with the options that it mentions as data, for use in an Error.
  [[nodiscard]] Message to_message() const;
  [[nodiscard]] Finding at(Location where) const;
};

}  // namespace shard
