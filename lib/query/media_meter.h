// MediaMeter: finds the size of an image, or the counts of audio or video, for an index or a query.
#pragma once

#include "formats/image/sniff.h"
#include "formats/index/index.h"
#include "media/validator.h"

namespace shard {

/// Takes one member from start to end, in pieces. Only the header of an image is parsed, so a size
/// does not prove it intact. Use from one thread at a time.
class MediaMeter {
 public:
  /// `field` must be one for which is_media_field() holds.
  MediaMeter(std::string_view field, std::uint64_t size) {
    if (is_recording_field(field)) recording_.emplace(field, size);
    if (!recording_) start_.reserve(std::min<std::uint64_t>(size, max_image_bytes));
  }

  void feed(std::string_view piece) {
    if (recording_) {
      recording_->feed(piece);
      return;
    }
    if (start_.size() < jpeg_header_bytes) {
      const std::string_view head = piece.substr(0, jpeg_header_bytes - start_.size());
      start_ += head;
      piece.remove_prefix(head.size());
      if (start_.size() == jpeg_header_bytes && sniff_image(start_) == ImageFormat::jpeg)
        early_size_ = image::stored_size(start_);
    }
    if (early_size_.pixels() == 0) start_ += piece.substr(0, max_image_bytes - start_.size());
  }

  /// Both return nothing for the other kind, for an unknown format, and for damage that they see.
  [[nodiscard]] std::optional<IndexedImage> image() const {
    if (recording_) return std::nullopt;
    const image::Size size = early_size_.pixels() > 0 ? early_size_ : image::stored_size(start_);
    if (size.pixels() == 0) return std::nullopt;
    return IndexedImage{size.width, size.height, size.width, size.height};
  }
  [[nodiscard]] std::optional<MediaInfo> media() const {
    return recording_ ? recording_->result().media : std::nullopt;
  }

 private:
  /// A TIFF may have its header at its end.
  static constexpr std::size_t max_image_bytes = 64 << 20;
  /// Most JPEGs state their size within this. Copying and parsing the rest would halve the speed.
  static constexpr std::size_t jpeg_header_bytes = 16 << 10;

  std::optional<RecordingValidator> recording_;
  std::string start_;
  image::Size early_size_;
};

}  // namespace shard
