// MediaKind: which kind of media a field holds. The field's extension alone decides.
#pragma once

#include <cstdint>
#include <string_view>

#include "formats/image/sniff.h"

namespace shard {

/// A new kind goes before `none`, and needs a row in lib/media/validator.cpp.
enum class MediaKind : std::uint8_t { image, none };

inline MediaKind media_kind(std::string_view field) {
  return image_format_of(field) ? MediaKind::image : MediaKind::none;
}

inline bool is_media_field(std::string_view field) { return media_kind(field) != MediaKind::none; }

/// True for a sample's own media, such as `jpg`; false for an annotation, such as `mask.png`.
inline bool is_primary_media_field(std::string_view field) {
  return field.find('.') == std::string_view::npos && is_media_field(field);
}

/// Whether `field` is an image to work on: the `selected` field, or any image if that is empty.
inline bool is_selected_image(std::string_view field, std::string_view selected) {
  return selected.empty() ? media_kind(field) == MediaKind::image : field == selected;
}

}  // namespace shard
