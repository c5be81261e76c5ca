// Annotation: a label file whose coordinates can follow a resize or a rotation of its image.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "formats/common/bytes.h"
#include "formats/labels/coordinates.h"
#include "formats/labels/image_transform.h"

namespace shard::labels {

/// The annotation may be valid, but a part of it cannot be transformed. A plain FormatError means
/// that it is malformed.
class UnsupportedAnnotation : public FormatError {
 public:
  using FormatError::FormatError;
};

struct TransformedAnnotation {
  /// Nothing if the text stays as it is. Otherwise only the numbers that had to change differ.
  std::optional<std::string> text;
  /// Whether coordinates were transformed, and no others remain. If not, at most the stated size
  /// has changed, and find_coordinates() must still judge the member.
  bool has_coordinates = false;
};

/// The member's content must outlive this object. Both calls may throw FormatError.
class Annotation {
 public:
  Annotation() = default;
  Annotation(const Annotation&) = delete;
  Annotation& operator=(const Annotation&) = delete;
  virtual ~Annotation() = default;

  /// The size of the image that was annotated. It has no pixels if the annotation does not say.
  [[nodiscard]] virtual FrameSize stated_size() const = 0;
  [[nodiscard]] virtual TransformedAnnotation transform(const ImageTransform& change) const = 0;
};

/// Recognises COCO, Cityscapes polygons and VOC, and YOLO if the image `rotates`. Returns null for
/// anything else, and for a member that is not loaded whole. Throws FormatError.
std::unique_ptr<Annotation> open_annotation(const SideMember& member, bool rotates);

}  // namespace shard::labels
