// keep_aligned(): makes a sample's masks and annotations follow the change of its image.
#pragma once

#include <map>

#include "base/finding_log.h"
#include "formats/labels/coordinates.h"
#include "media/image/image_processor.h"
#include "source/samples/planned_sample.h"

namespace shard {

/// A sample whose image has been resized or rotated. Numbers are those of its members.
struct ChangedSample {
  const PlannedSample& planned;
  std::size_t image;
  Location where;                          ///< Of the image.
  std::vector<std::string_view> contents;  ///< All of an image, and the searched part of others.
  std::map<std::size_t, MediaResult>& media;
  std::map<std::size_t, std::string> annotations{};  ///< The texts that have changed.
};

/// Rewrites the masks in `sample.media`, and fills in `sample.annotations`. Returns why the sample
/// must be skipped, if one of them is malformed or does not fit the image. Throws Error if the
/// sample has coordinates that cannot be transformed.
std::optional<Skip> keep_aligned(ChangedSample& sample, image::ImageProcessor& images,
                                 FindingLog& findings);

/// An annotation as a resize is likely to change it, judged without its image. Its integers may
/// have become fractions. Returns nothing if it stays as it is, or cannot be transformed.
std::optional<std::string> predict_resized(const labels::SideMember& member,
                                           const ImageOptions& options);

}  // namespace shard
