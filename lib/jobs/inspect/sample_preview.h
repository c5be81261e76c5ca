// SamplePreviewer: turns a sample into thumbnails, texts and clips, with its annotations as shapes.
#pragma once

#include <shard/inspect.h>

#include "media/image/image_processor.h"
#include "query/sample_view.h"

namespace shard {

/// Thread-safe.
class SamplePreviewer {
 public:
  /// The `samples` that will be prepared share a limit on the bytes of their clips.
  SamplePreviewer(std::uint64_t memory_bytes, std::uint64_t samples);

  /// Reads only the members that can be shown. Throws Error if one does not match its checksum.
  PreviewSample prepare(SampleView& sample);

 private:
  void show_image(SampleView& sample, std::size_t member, PreviewMember& out);
  /// Returns false if the member is not an image of numbers, in the shape of the main image.
  bool overlay_mask(SampleView& sample, std::size_t member, image::Size main, PreviewMember& out,
                    std::vector<std::string>& overlays);

  image::ImageProcessor images_;
  std::uint64_t max_image_bytes_;
  std::uint64_t max_clip_bytes_;  ///< For each sample.
};

}  // namespace shard
