// MediaValidator: validates a media file of any kind. Both pack and check go through it.
#pragma once

#include "formats/media/kind.h"
#include "formats/media/recording.h"
#include "media/image/image_processor.h"

namespace shard {

/// Validates audio or video of any size, which it takes once, in pieces. For one thread at a time.
class RecordingValidator {
 public:
  RecordingValidator(std::string_view field, std::uint64_t size);

  void feed(std::string_view piece);
  /// Call it after all of the file has been fed.
  [[nodiscard]] MediaResult result() const;

 private:
  recording::RecordingChecker checker_;
  bool must_be_known_;  ///< The extension is that of a format whose files are all recognised.
  std::string head_;
};

/// Thread-safe. Every `field` must be one for which is_media_field() holds.
class MediaValidator {
 public:
  MediaValidator(const ImageOptions& options, std::uint64_t memory_bytes)
      : images(options, memory_bytes) {}

  /// False for a file above its kind's size limit, which is never to be loaded whole. Audio and
  /// video then go through a RecordingValidator.
  static bool can_load(std::string_view field, std::uint64_t size);
  /// The error that the size alone shows: the file is empty, or too large.
  static std::optional<Issue> check_size(std::string_view field, std::uint64_t size);

  /// `content` is all of the file, unless check_size() refuses it. The modes `fix` and `encode`
  /// apply only with `may_rewrite`. Throws Error, naming `where`, if decoding needs more than all
  /// the memory.
  MediaResult validate(std::string_view field, std::uint64_t size, std::string_view content,
                       const Location& where, bool may_rewrite = false);

  image::ImageProcessor images;
};

}  // namespace shard
