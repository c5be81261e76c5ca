// AnnotatedView: whether an annotation describes an image's stored pixels, or the upright image.
#pragma once

#include <optional>

#include "formats/labels/image_transform.h"
#include "media/issue.h"

namespace shard {

/// Some labelling tools apply the orientation tag, and others do not.
enum class AnnotatedView : std::uint8_t { unknown, stored, upright };

inline labels::FrameSize as_frame_size(image::Size size) { return {size.width, size.height}; }

/// What the size that an annotation states, or has, says. Nothing if it fits neither view.
inline std::optional<AnnotatedView> view_with_size(labels::FrameSize size,
                                                   const MediaResult& image) {
  const bool is_stored = size == as_frame_size(image.original);
  const bool is_upright = size == as_frame_size(image.original.rotated(image.orientation));
  if (size.pixels() == 0 || (is_stored && is_upright)) return AnnotatedView::unknown;
  if (!is_stored && !is_upright) return std::nullopt;
  return is_stored ? AnnotatedView::stored : AnnotatedView::upright;
}

/// How the change of `image` moves the places in that view. An unknown view counts as stored.
inline labels::ImageTransform transform_in(AnnotatedView view, const MediaResult& image) {
  if (view != AnnotatedView::upright) {
    return {as_frame_size(image.original), image.rotated ? image.orientation : Orientation(),
            as_frame_size(image.stored)};
  }
  return {as_frame_size(image.original.rotated(image.orientation)), Orientation(),
          as_frame_size(image.rotated ? image.stored : image.stored.rotated(image.orientation))};
}

}  // namespace shard
