// Transforms VOC XML. Its pixels count from 1, and a box includes both of its ends.
#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "formats/common/text.h"
#include "formats/labels/text_editor.h"
#include "formats/labels/transform_parts.h"
#include "formats/labels/voc_document.h"

namespace shard::labels {
namespace {

/// The format's own elements that hold no coordinates. Other elements are searched for them.
constexpr auto plain_voc_names = std::to_array<std::string_view>(
    {"name", "pose", "truncated", "difficult", "occluded", "actions", "folder", "filename", "path",
     "source", "owner", "segmented"});

struct XmlCollector final : pugi::xml_writer {
  std::string text;

  void write(const void* data, std::size_t size) override {
    text.append(static_cast<const char*>(data), size);
  }
};

/// A box whose end was greater than its start stays so, and one that was empty stays empty.
std::pair<double, double> moved_voc_range(const AxisTransform& axis, double first, double last) {
  // Many files count from 0, which is the image's edge too.
  const auto [begin, end] = axis.range(first >= 0 ? std::max(first - 1, 0.0) : first - 1, last);
  const double side = axis.to;
  double new_first = std::round(begin) + 1;
  if (begin < side) new_first = std::min(new_first, last > first ? std::max(side - 1, 1.0) : side);
  if (last == first) return {new_first, new_first};
  return {new_first, last > first ? std::max(std::round(end), new_first + 1)
                                  : std::min(std::round(end), new_first - 1)};
}

std::ptrdiff_t count_children(pugi::xml_node element) {
  return std::distance(element.begin(), element.end());
}

struct VocTransformer {
  const VocDocument& document;
  const ImageTransform& change;
  TextEditor editor{document.text()};
  UnknownParts unknown{};
  bool has_coordinates = false;
  bool has_pixels = false;

  void take_root(pugi::xml_node root) {
    take_attributes(root);
    for (const pugi::xml_node child : root) {
      const std::string_view name = child.name();
      if (name == "size") {
        put(child.child("width"), change.to.width);
        put(child.child("height"), change.to.height);
      } else if (name == "object") {
        take_object(child, true);
      } else {
        take_other(child);
      }
    }
  }

  void take_object(pugi::xml_node object, bool may_have_parts) {
    take_attributes(object);
    for (const pugi::xml_node child : object) {
      const std::string_view name = child.name();
      if (name == "bndbox") {
        take_box(child);
      } else if (name == "point") {
        take_point(child);
      } else if (name == "part" && may_have_parts) {
        take_object(child, false);
      } else {
        take_other(child);
      }
    }
  }

  void take_attributes(pugi::xml_node element) {
    for (const pugi::xml_attribute attribute : element.attributes()) {
      unknown.add_xml(attribute.name(),
                      fmt::format("<{0}>{1}</{0}>", attribute.name(), attribute.value()));
    }
  }

  void take_other(pugi::xml_node node) {
    if (is_one_of(node.name(), plain_voc_names)) return;
    XmlCollector xml;
    node.print(xml, "", pugi::format_raw);
    unknown.add_xml(node.name(), std::move(xml.text));
  }

  void take_box(pugi::xml_node bndbox) {
    if (count_children(bndbox) > 4 || !bndbox.first_attribute().empty())
      throw UnsupportedAnnotation("a bndbox has more than xmin, ymin, xmax and ymax");
    const std::optional<std::array<double, 4>> corners = document.corners_of(bndbox);
    if (!corners) throw FormatError("a bndbox does not have the numbers xmin, ymin, xmax and ymax");
    const auto [xmin, ymin, xmax, ymax] = *corners;
    note(std::max({xmin, ymin, xmax, ymax}));
    const auto [x, y] = change.as_xy(moved_voc_range(change.columns(), xmin, xmax),
                                     moved_voc_range(change.rows(), ymin, ymax));
    const std::array numbers{x.first, y.first, x.second, y.second};
    for (std::size_t i = 0; i < numbers.size(); ++i)
      put(bndbox.child(voc_box_names.at(i)), numbers.at(i));
  }

  /// The point on a person, in VOC's action task.
  void take_point(pugi::xml_node point) {
    const std::optional<double> old_x = parse_coordinate(document.value_of(point.child("x")));
    const std::optional<double> old_y = parse_coordinate(document.value_of(point.child("y")));
    if (!old_x || !old_y || count_children(point) > 2)
      throw UnsupportedAnnotation("a point does not consist of the numbers x and y");
    note(std::max(*old_x, *old_y));
    const auto [x, y] =
        change.as_xy(change.columns().pixel(*old_x - 1), change.rows().pixel(*old_y - 1));
    put(point.child("x"), x + 1);
    put(point.child("y"), y + 1);
  }

  void note(double largest) {
    has_coordinates = true;
    has_pixels = has_pixels || largest >= max_fraction;
  }

  void put(pugi::xml_node element, double value) {
    const std::string_view old = document.value_of(element);
    if (!old.empty()) editor.put_integer(old, value);
  }
};

class VocAnnotation final : public Annotation {
 public:
  explicit VocAnnotation(std::unique_ptr<VocDocument> document) : document_(std::move(document)) {}

  [[nodiscard]] FrameSize stated_size() const override { return document_->stated_size(); }

  [[nodiscard]] TransformedAnnotation transform(const ImageTransform& change) const override {
    VocTransformer transformer{*document_, change};
    transformer.take_root(document_->root());
    if (transformer.has_coordinates) {
      if (!transformer.has_pixels)
        throw UnsupportedAnnotation("the boxes seem to be in fractions, and not in pixels");
      transformer.unknown.require_no_coordinates(change);
    }
    return {std::move(transformer.editor).finish(), transformer.has_coordinates};
  }

 private:
  std::unique_ptr<VocDocument> document_;
};

}  // namespace

std::unique_ptr<Annotation> open_voc(std::string_view text) {
  std::unique_ptr<VocDocument> document = VocDocument::open(text);
  return document ? std::make_unique<VocAnnotation>(std::move(document)) : nullptr;
}

}  // namespace shard::labels
