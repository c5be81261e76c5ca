// Turns masks and annotations into what a preview draws on an image.
#pragma once

#include <shard/inspect.h>

#include <span>

#include "media/image/mask.h"

namespace shard {

/// The longer side of thumbnails and overlays, at most.
inline constexpr std::uint32_t preview_side = 384;

/// A PNG with a colour for each value. 0 is transparent.
std::string draw_mask(const image::Mask& mask);

/// Adds the boxes, polygons and run-length masks of a YOLO, VOC, COCO or Label Studio annotation to
/// `sample`. Returns a remark for the reader, which is empty for other text.
std::string draw_annotation(std::string_view field, std::string_view text, image::Size image,
                            std::span<const std::string> classes, PreviewSample& sample);

}  // namespace shard
