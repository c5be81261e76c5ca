// MediaCensus: counts samples by their media, and decides which are skipped as `no_image`.
#pragma once

#include <cstdint>
#include <string_view>

#include "formats/media/kind.h"

namespace shard {

/// What a sample holds besides annotations. A video with a thumbnail counts as `image`.
enum class SampleMedia : std::uint8_t { none, recording, image };

/// `members` are anything with a `field`.
template <class Members>
SampleMedia media_of(const Members& members) {
  SampleMedia media = SampleMedia::none;
  for (const auto& member : members) {
    const std::string_view field = member.field;
    if (!is_primary_media_field(field)) continue;
    if (media_kind(field) == MediaKind::image) return SampleMedia::image;
    media = SampleMedia::recording;
  }
  return media;
}

struct MediaCensus {
  std::uint64_t samples = 0;
  std::uint64_t with_image = 0;
  std::uint64_t with_media = 0;  ///< With an image, audio or video.

  void add(SampleMedia media) {
    ++samples;
    with_image += media == SampleMedia::image ? 1U : 0U;
    with_media += media != SampleMedia::none ? 1U : 0U;
  }
  /// Whether samples without any media are skipped, which they are if most have an image.
  [[nodiscard]] bool needs_media() const { return 2 * with_image > samples; }
};

}  // namespace shard
