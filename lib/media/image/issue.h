// Everything that can be wrong with an image. docs/images.md explains each code.
#pragma once

#include <shard/finding.h>

#include <exception>
#include <string>

namespace shard::image {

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
  // Warnings: it trips some loaders.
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
  std::string detail{};  ///< Put in the place of `{}` in the flaw's message.

  [[nodiscard]] Severity severity() const;
  [[nodiscard]] Finding at(Location where) const;
};

/// How a decoder gives up. It never leaves this module.
struct BadImage : std::exception {
  explicit BadImage(IssueCode code, std::string detail = {}) : issue{code, std::move(detail)} {}
  Issue issue;
};

}  // namespace shard::image
