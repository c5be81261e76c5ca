// MediaResult: what a validator found in one media file, and the rewritten file if there is one.
#pragma once

#include <optional>

#include "media/image/pixels.h"
#include "media/issue.h"

namespace shard {

struct MediaResult {
  std::vector<Issue> issues;  ///< Of the file as it will be stored. An error is the only issue.
  std::optional<std::string> rewritten;

  // For images only:
  image::Size original;  ///< 0 by 0 if the image could not be opened.
  image::Size stored;
  bool is_jpeg = false;   ///< As it will be stored.
  bool reshaped = false;  ///< Resized, mirrored or rotated.
  Orientation orientation;
  std::optional<image::Plane> luma;  ///< From decode_luma(): upright, at its analysis_size().

  [[nodiscard]] bool is_bad() const {
    return !issues.empty() && issues[0].severity() == Severity::error;
  }
};

}  // namespace shard
