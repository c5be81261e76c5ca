// Transforms one image's COCO annotations: boxes, areas, polygons, masks, keypoints and segments.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

#include "formats/common/text.h"
#include "formats/json/tree.h"
#include "formats/labels/run_lengths.h"
#include "formats/labels/text_editor.h"
#include "formats/labels/transform_parts.h"

namespace shard::labels {
namespace {

/// The format's own keys that hold no coordinates. Other keys are searched for them.
constexpr auto plain_coco_keys = std::to_array<std::string_view>(
    {"id", "image_id", "category_id", "iscrowd", "num_keypoints", "score", "caption", "file_name",
     "license", "coco_url", "flickr_url", "date_captured", "categories", "info", "licenses"});

FrameSize size_of_mask(const JsonSpan& mask) {
  const JsonSpan& size = mask.member("size");
  if (!size.is_flat_list() || size.children != 2) return {};
  return parse_frame_size(size.element(1).text, size.element(0).text);
}

RunLengths runs_in(const JsonSpan& counts) {
  if (counts.is_string()) return decode_run_lengths(json::text_of(json::parse_tree(counts.text)));
  RunLengths runs;
  for (const JsonSpan& count : counts) {
    const std::optional<std::uint64_t> run = parse_unsigned(as_integer(count.text).value_or(""));
    if (!run) throw FormatError("the 'counts' of a mask are not whole numbers");
    runs.push_back(*run);
  }
  return runs;
}

/// One pass over a document.
class CocoTransformer {
 public:
  CocoTransformer(std::string_view text, const ImageTransform& change)
      : change_(change), across_(change.columns()), down_(change.rows()), editor_(text) {}

  TransformedAnnotation run(const JsonSpan& root) && {
    const JsonSpan& annotations = root.is_list() ? root : root.member("annotations");
    if (root.is_object()) take_root(root, annotations);
    if (root.is_list()) take_annotations(root);
    if (has_pixels_) unknown_.require_no_coordinates(change_);
    // Captions, and boxes in fractions, do not depend on the size.
    if (!has_pixels_ && !annotations.is_empty()) return {};
    return {std::move(editor_).finish(), has_pixels_};
  }

 private:
  void take_root(const JsonSpan& root, const JsonSpan& annotations) {
    for (const JsonSpan& member : root) {
      if (&member == &annotations) {
        take_annotations(member);
      } else if (member.key == "image") {
        for (const JsonSpan& property : member) take_other(member, property);
      } else {
        take_other(root, member);
      }
    }
  }

  void take_annotations(const JsonSpan& list) {
    for (const JsonSpan& annotation : list) {
      if (!annotation.is_object()) throw FormatError("an annotation is not a JSON object");
      take_annotation(annotation);
    }
  }

  void take_annotation(const JsonSpan& annotation) {
    std::optional<std::uint64_t> mask_area;
    for (const JsonSpan& member : annotation) {
      if (member.is_empty() || member.key == "area") continue;
      if (member.key == "bbox") {
        take_box(member);
      } else if (member.key == "segmentation") {
        mask_area = take_segmentation(member);
      } else if (member.key == "keypoints") {
        take_keypoints(member);
      } else if (member.key == "segments_info" && member.is_list()) {
        take_annotations(member);
      } else {
        take_other(annotation, member);
      }
    }
    take_area(annotation.member("area"), mask_area);
  }

  void take_other(const JsonSpan& parent, const JsonSpan& member) {
    if (member.is_empty() || is_one_of(member.key, plain_coco_keys)) return;
    if (member.key == "width" || member.key == "height") {
      take_side(member);
      return;
    }
    if (member.key == "bbox_mode")
      throw UnsupportedAnnotation("'bbox_mode' may give the boxes another meaning than COCO's");
    // CVAT's rotated boxes.
    if (parse_coordinate(member.member("rotation").text).value_or(0) != 0 &&
        !change_.rotation.is_upright())
      throw UnsupportedAnnotation("a box has a 'rotation'");
    unknown_.add_json(parent, member);
  }

  /// Some tools repeat the image's size in each annotation, and some put it in quotes.
  void take_side(const JsonSpan& side) {
    const bool is_width = side.key == "width";
    const std::string_view digits = side.unquoted();
    const std::optional<double> old = parse_coordinate(digits);
    if (old != 0 && old != (is_width ? change_.from.width : change_.from.height))
      throw UnsupportedAnnotation(fmt::format("a '{}' is not that of the image", side.key));
    editor_.put_integer(digits, is_width ? change_.to.width : change_.to.height);
  }

  double coordinate(const JsonSpan& list, std::size_t number) {
    const std::optional<double> value = parse_coordinate(list.element(number).text);
    if (!value) {
      throw FormatError(fmt::format("the coordinate {} is not a usable number",
                                    printable(clipped(list.element(number).text, 20))));
    }
    has_pixels_ = has_pixels_ || std::abs(*value) > max_fraction;
    return *value;
  }

  void take_box(const JsonSpan& box) {
    if (!box.is_flat_list() || box.children > 4)
      throw UnsupportedAnnotation("a 'bbox' is not of the form [x, y, width, height]");
    if (box.children < 4) throw FormatError("a 'bbox' has fewer than four numbers");
    const std::array old{coordinate(box, 0), coordinate(box, 1), coordinate(box, 2),
                         coordinate(box, 3)};
    if (old == std::array<double, 4>{}) return;  // stands for no box
    // The ends are rounded, and not the size, so that a box at the border stays inside the image.
    const auto moved = [](const AxisTransform& axis, double begin, double extent) {
      const auto [from, to] = axis.range(begin, begin + extent);
      const double first = std::round(from * 1000) / 1000;
      return std::pair(first, extent > 0 ? std::max(to - first, 0.001) : to - from);
    };
    const auto [x, y] = change_.as_xy(moved(across_, old[0], old[2]), moved(down_, old[1], old[3]));
    const std::array numbers{x.first, y.first, x.second, y.second};
    for (std::size_t i = 0; i < numbers.size(); ++i)
      editor_.put_decimal(box.element(i).text, numbers.at(i));
  }

  void take_point(const JsonSpan& list, std::size_t first) {
    const auto [x, y] = change_.as_xy(across_.position(coordinate(list, first)),
                                      down_.position(coordinate(list, first + 1)));
    editor_.put_decimal(list.element(first).text, x);
    editor_.put_decimal(list.element(first + 1).text, y);
  }

  void take_keypoints(const JsonSpan& points) {
    if (!points.is_flat_list() || points.children % 3 != 0)
      throw UnsupportedAnnotation("the 'keypoints' are not triples of x, y and visibility");
    for (std::size_t i = 0; i < points.children; i += 3) {
      const bool is_unlabelled = parse_coordinate(points.element(i + 2).text) == 0 &&
                                 coordinate(points, i) <= 0 && coordinate(points, i + 1) <= 0;
      if (!is_unlabelled) take_point(points, i);
    }
  }

  void take_polygon(const JsonSpan& polygon) {
    if (!polygon.is_flat_list())
      throw UnsupportedAnnotation("a 'segmentation' is neither polygons nor a run-length mask");
    if (polygon.children % 2 != 0) throw FormatError("a polygon has an odd number of coordinates");
    for (std::size_t i = 0; i < polygon.children; i += 2) take_point(polygon, i);
  }

  /// Returns the new area if it is a run-length mask.
  std::optional<std::uint64_t> take_segmentation(const JsonSpan& shape) {
    if (shape.is_object()) return take_mask(shape);
    if (shape.is_list() && (*shape.begin()).is_list()) {
      for (const JsonSpan& polygon : shape) take_polygon(polygon);
    } else {
      take_polygon(shape);
    }
    return std::nullopt;
  }

  std::uint64_t take_mask(const JsonSpan& mask) {
    const JsonSpan& counts = mask.member("counts");
    const FrameSize size = size_of_mask(mask);
    if (mask.children != 2 || size.pixels() == 0 || counts.text.empty())
      throw UnsupportedAnnotation("a mask does not consist of a 'size' and 'counts'");
    if (size != change_.from) {
      throw FormatError(fmt::format("a mask is {}x{} pixels, but the image is {}x{}", size.width,
                                    size.height, change_.from.width, change_.from.height));
    }
    has_pixels_ = true;
    const RunLengths runs = transform_run_lengths(runs_in(counts), change_);
    editor_.replace(counts.text, counts.is_string()
                                     ? json::JsonTree(encode_run_lengths(runs)).dump()
                                     : fmt::format("[{}]", fmt::join(runs, ",")));
    editor_.put_integer(mask.member("size").element(0).text, change_.to.height);
    editor_.put_integer(mask.member("size").element(1).text, change_.to.width);
    return foreground_pixels(runs);
  }

  void take_area(const JsonSpan& area, std::optional<std::uint64_t> mask_area) {
    if (area.is_empty()) return;
    const std::optional<double> old = parse_coordinate(area.text);
    if (!old) throw FormatError("an 'area' is not a usable number");
    const double share =
        static_cast<double>(change_.to.pixels()) / static_cast<double>(change_.from.pixels());
    if (mask_area && parse_unsigned(area.text)) {
      editor_.put_integer(area.text, static_cast<double>(*mask_area));
    } else if (mask_area) {
      editor_.put_decimal(area.text, static_cast<double>(*mask_area));
    } else if (*old > 0 && share < 1) {
      editor_.put_decimal(area.text, std::max(*old * share, 0.001));
    }
  }

  const ImageTransform& change_;
  AxisTransform across_;
  AxisTransform down_;
  TextEditor editor_;
  UnknownParts unknown_;
  bool has_pixels_ = false;
};

class CocoAnnotation final : public Annotation {
 public:
  CocoAnnotation(std::string_view text, JsonSpans document)
      : text_(text), document_(std::move(document)) {}

  [[nodiscard]] FrameSize stated_size() const override {
    const JsonSpan& root = document_.front();
    const JsonSpan& image = root.member("image");
    FrameSize size =
        parse_frame_size(image.member("width").unquoted(), image.member("height").unquoted());
    for (const JsonSpan& annotation : root.is_list() ? root : root.member("annotations")) {
      if (size.pixels() == 0) size = size_of_mask(annotation.member("segmentation"));
    }
    return size;
  }

  [[nodiscard]] TransformedAnnotation transform(const ImageTransform& change) const override {
    return CocoTransformer(text_, change).run(document_.front());
  }

 private:
  std::string_view text_;
  JsonSpans document_;
};

/// Other formats have a `bbox` too, often of two corners, so COCO's own keys must be there.
bool is_coco_document(const JsonSpan& root) {
  if (root.is_object())
    return root.member("image").is_object() && root.member("annotations").is_list();
  for (const JsonSpan& annotation : root) {
    if (annotation.member("image_id").is_empty() || annotation.member("category_id").is_empty())
      return false;
  }
  return true;
}

}  // namespace

std::unique_ptr<Annotation> open_coco(std::string_view text, JsonSpans& document) {
  if (!is_coco_document(document.front())) return nullptr;
  return std::make_unique<CocoAnnotation>(text, std::move(document));
}

}  // namespace shard::labels
