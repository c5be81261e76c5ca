// MediaKind: which kind of media a field holds. The field's extension alone decides.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

#include "formats/common/text.h"
#include "formats/image/sniff.h"

namespace shard {

/// A new kind goes before `none`, and needs a row in lib/media/validator.cpp.
enum class MediaKind : std::uint8_t { image, audio, video, none };

inline bool is_image_field(std::string_view field) { return image_format_of(field).has_value(); }

inline MediaKind media_kind(std::string_view field) {
  static constexpr auto audio =
      std::to_array<std::string_view>({"wav", "flac", "mp3", "ogg", "oga", "opus", "m4a", "aac",
                                       "aif", "aiff", "aifc", "mka", "wma", "amr", "caf"});
  static constexpr auto video = std::to_array<std::string_view>(
      {"mp4", "m4v", "mov", "mkv", "webm", "avi", "mpg", "mpeg", "flv", "wmv", "ogv", "3gp"});
  if (is_image_field(field)) return MediaKind::image;
  const std::string_view extension = extension_of(field);
  if (is_one_of(extension, audio)) return MediaKind::audio;
  return is_one_of(extension, video) ? MediaKind::video : MediaKind::none;
}

/// An image, audio or video.
inline bool is_media_field(std::string_view field) { return media_kind(field) != MediaKind::none; }

/// Audio or video.
inline bool is_recording_field(std::string_view field) {
  const MediaKind kind = media_kind(field);
  return kind == MediaKind::audio || kind == MediaKind::video;
}

/// True for a sample's own media, such as `jpg`; false for an annotation, such as `mask.png`.
inline bool is_primary_media_field(std::string_view field) {
  return field.find('.') == std::string_view::npos && is_media_field(field);
}

inline bool is_primary_image_field(std::string_view field) {
  return field.find('.') == std::string_view::npos && is_image_field(field);
}

/// Whether the field's name says that its pixels are labels or measurements, as in `depth.png`.
inline bool is_mask_field(std::string_view field) {
  static constexpr auto words = std::to_array<std::string_view>(
      {"mask",        "masks", "seg",       "segmap",     "segmentation", "label",    "labels",
       "labelids",    "gt",    "gtfine",    "annotation", "annotations",  "instance", "instances",
       "instanceids", "depth", "disparity", "panoptic",   "semantic",     "trimap"});
  while (!field.empty()) {
    const std::string_view word = field.substr(0, field.find_first_of("._-0123456789"));
    if (is_one_of(word, words)) return true;
    field.remove_prefix(std::min(word.size() + 1, field.size()));
  }
  return false;
}

/// Whether `field` is an image to work on: the `selected` field, or any image if that is empty.
inline bool is_selected_image(std::string_view field, std::string_view selected) {
  return selected.empty() ? is_image_field(field) : field == selected;
}

}  // namespace shard
