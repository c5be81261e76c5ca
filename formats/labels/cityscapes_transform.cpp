// Transforms the polygons of a Cityscapes `polygons.json`, whose points are numbers of pixels.
#include <array>

#include "formats/common/text.h"
#include "formats/labels/text_editor.h"
#include "formats/labels/transform_parts.h"

namespace shard::labels {
namespace {

/// The format's own keys that hold no coordinates. Other keys are searched for them.
constexpr std::array plain_cityscapes_keys{"label", "id", "deleted", "verified", "user", "date"};

struct CityscapesTransformer {
  const ImageTransform& change;
  TextEditor editor;
  UnknownParts unknown{};
  bool has_pixels = false;

  void take_root(const JsonSpan& root) {
    for (const JsonSpan& member : root) {
      if (member.key == "objects") {
        for (const JsonSpan& object : member) take_object(object);
      } else if (member.key == "imgWidth" || member.key == "imgHeight") {
        editor.put_integer(member.unquoted(),
                           member.key == "imgWidth" ? change.to.width : change.to.height);
      } else {
        unknown.add_json(root, member);
      }
    }
  }

  void take_object(const JsonSpan& object) {
    if (!object.is_object()) throw FormatError("one of the 'objects' is not a JSON object");
    for (const JsonSpan& member : object) {
      if (member.key == "polygon" && member.is_list()) {
        for (const JsonSpan& point : member) take_point(point);
      } else if (!is_one_of(member.key, plain_cityscapes_keys)) {
        unknown.add_json(object, member);
      }
    }
  }

  void take_point(const JsonSpan& point) {
    if (!point.is_flat_list() || point.children != 2)
      throw UnsupportedAnnotation("a 'polygon' is not a list of [x, y] pairs");
    const auto [x, y] = change.as_xy(moved(change.columns(), point.element(0).text),
                                     moved(change.rows(), point.element(1).text));
    put(point.element(0).text, x);
    put(point.element(1).text, y);
  }

  /// Returns the new value, and whether it is an integer. Integers stay integers.
  std::pair<double, bool> moved(const AxisTransform& axis, std::string_view text) {
    const std::optional<double> old = parse_coordinate(text);
    if (!old) throw FormatError("a point of a polygon is not a pair of usable numbers");
    has_pixels = has_pixels || std::abs(*old) > max_fraction;
    const bool is_integer = as_integer(text) == text;
    return {is_integer ? axis.pixel(*old) : axis.position(*old), is_integer};
  }

  void put(std::string_view part, std::pair<double, bool> value) {
    value.second ? editor.put_integer(part, value.first) : editor.put_decimal(part, value.first);
  }
};

class CityscapesAnnotation final : public Annotation {
 public:
  CityscapesAnnotation(std::string_view text, JsonSpans document)
      : text_(text), document_(std::move(document)) {}

  [[nodiscard]] FrameSize stated_size() const override {
    const JsonSpan& root = document_.front();
    return parse_frame_size(root.member("imgWidth").unquoted(),
                            root.member("imgHeight").unquoted());
  }

  [[nodiscard]] TransformedAnnotation transform(const ImageTransform& change) const override {
    const JsonSpan& root = document_.front();
    CityscapesTransformer transformer{change, TextEditor(text_)};
    transformer.take_root(root);
    if (transformer.has_pixels) transformer.unknown.require_no_coordinates(change);
    if (!transformer.has_pixels && !root.member("objects").is_empty()) return {};
    return {std::move(transformer.editor).finish(), transformer.has_pixels};
  }

 private:
  std::string_view text_;
  JsonSpans document_;
};

}  // namespace

std::unique_ptr<Annotation> open_cityscapes(std::string_view text, JsonSpans& document) {
  const JsonSpan& root = document.front();
  if (!root.member("objects").is_list() || root.member("imgWidth").is_empty() ||
      root.member("imgHeight").is_empty())
    return nullptr;
  return std::make_unique<CityscapesAnnotation>(text, std::move(document));
}

}  // namespace shard::labels
