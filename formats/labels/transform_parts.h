// What the transformers of the annotation formats share.
#pragma once

#include <string_view>

#include "formats/labels/json_spans.h"
#include "formats/labels/transform.h"

namespace shard::labels {

/// Each returns null for another format. The first two take `document` only if they succeed.
std::unique_ptr<Annotation> open_coco(std::string_view text, JsonSpans& document);
std::unique_ptr<Annotation> open_cityscapes(std::string_view text, JsonSpans& document);
std::unique_ptr<Annotation> open_voc(std::string_view text);
std::unique_ptr<Annotation> open_yolo(std::string_view text);

/// Nothing unless all of `text` is a number of at most a billion, with a point as its decimal mark.
std::optional<double> parse_coordinate(std::string_view text);

/// Has no pixels unless both sides are whole and positive.
FrameSize parse_frame_size(std::string_view width, std::string_view height);

/// Numbers up to this may be fractions of the image's size, as they are for find_coordinates().
inline constexpr double max_fraction = 2;

/// Collects the parts of a document that its transformer does not know.
class UnknownParts {
 public:
  /// Members of the same `parent` are judged together, as `x` and `y` must be.
  void add_json(const JsonSpan& parent, const JsonSpan& member);
  void add_xml(std::string_view name, std::string xml);
  /// Throws UnsupportedAnnotation if any of them may hold coordinates.
  void require_no_coordinates(const ImageTransform& change) const;

 private:
  struct UnknownPart {
    const JsonSpan* parent;  ///< Null for XML.
    std::string_view name;
    std::string text;
  };

  static bool may_hold_coordinates(std::span<const UnknownPart> parts,
                                   const ImageTransform& change);

  std::vector<UnknownPart> parts_;
};

}  // namespace shard::labels
