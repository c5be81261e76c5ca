// Collects what the indexes record about each sample's audio or video.
#pragma once

#include "reader/catalog.h"

namespace shard {

struct RecordedMedia {
  std::vector<std::optional<MediaInfo>> by_sample;
  std::optional<Error> why_unrecorded;  ///< Names the first file without counts, and the way out.
};

/// An empty `field` means each sample's only audio or video. Reads every index, one at a time, and
/// no payload. Throws Error.
RecordedMedia recorded_media(const Catalog& catalog, std::string_view field);

}  // namespace shard
