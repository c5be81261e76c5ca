// MediaValidator: validates a media file of any kind. Both pack and check go through it.
#pragma once

#include "formats/media/kind.h"
#include "media/image/image_processor.h"

namespace shard {

/// Thread-safe. Every `field` must be one for which is_media_field() holds.
class MediaValidator {
 public:
  MediaValidator(const ImageOptions& options, std::uint64_t memory_bytes)
      : images(options, memory_bytes) {}

  /// False for a file above its kind's size limit, which is never to be loaded whole.
  static bool can_load(std::string_view field, std::uint64_t size);
  /// How much of the file's start validate() reads: all of an image, a part of a long video.
  static std::uint64_t bytes_needed(std::string_view field, std::uint64_t size);
  /// The error that the size alone shows: the file is empty, or too large.
  static std::optional<Issue> check_size(std::string_view field, std::uint64_t size);

  /// `content` holds bytes_needed() or more. The modes `fix` and `encode` apply only with
  /// `may_rewrite`. Throws Error, naming `where`, if decoding needs more than all the memory.
  MediaResult validate(std::string_view field, std::uint64_t size, std::string_view content,
                       const Location& where, bool may_rewrite = false);

  image::ImageProcessor images;
};

}  // namespace shard
