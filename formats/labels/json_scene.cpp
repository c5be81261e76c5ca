// Parses one image's objects from COCO annotations or from a Label Studio task.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "formats/common/text.h"
#include "formats/json/tree.h"
#include "formats/labels/annotations.h"
#include "formats/labels/transform_parts.h"

namespace shard::labels {
namespace {

using json::JsonTree;
using json::member;

double number_or(const JsonTree& value, double otherwise) {
  return value.is_number() ? value.get<double>() : otherwise;
}

std::optional<BoundingBox> to_box(const JsonTree& numbers) {
  if (!numbers.is_array() || numbers.size() != 4 ||
      !std::ranges::all_of(numbers, &JsonTree::is_number))
    return std::nullopt;
  return BoundingBox{numbers[0], numbers[1], numbers[2], numbers[3]};
}

std::string id_of(const JsonTree& value) {
  const std::string text = json::text_of(value);
  return std::string(as_integer(text).value_or(text));
}

using CategoryNames = std::map<std::string, std::string>;

/// Captions, keypoints and polygons need no box, and some tools then write an empty one.
bool needs_box(const JsonTree& annotation) {
  const bool is_other_kind =
      std::ranges::any_of(std::array{"caption", "keypoints", "segmentation"},
                          [&](const char* key) { return !member(annotation, key).empty(); });
  return annotation.contains("bbox") && !(is_other_kind && member(annotation, "bbox").empty());
}

/// `names` is null if the categories are not listed. Returns the category's id if it is unlisted.
std::string add_object(const JsonTree& annotation, const std::string& noun,
                       const CategoryNames* names, Scene& scene) {
  const JsonTree& id = member(annotation, "id");
  Object& object = scene.objects.emplace_back(
      noun + ' ' + (id.is_null() ? std::to_string(scene.objects.size() + 1) : id_of(id)));
  object.box = to_box(member(annotation, "bbox"));
  if (!object.box && needs_box(annotation) && scene.fault.empty())
    scene.fault = fmt::format("the bbox of {} is not four numbers", object.location);
  if (const JsonTree& size = member(member(annotation, "segmentation"), "size");
      size.is_array() && size.size() == 2)
    object.mask_size = parse_frame_size(json::text_of(size[1]), json::text_of(size[0]));
  const JsonTree& caption = member(annotation, "caption");
  if (caption.is_string()) object.caption = caption;
  std::string category = id_of(member(annotation, "category_id"));
  if (names != nullptr && names->contains(category)) {
    object.category = names->at(category);
  } else if (object.box || !object.caption) {  // a caption's category is a mere placeholder
    if (names != nullptr) return category;
    object.category = std::move(category);
  }
  return {};
}

/// Takes COCO's flat lists, and Cityscapes' lists of points.
std::vector<double> to_polygon(const JsonTree& list) {
  std::vector<double> numbers;
  for (const JsonTree& item : list) {
    for (const JsonTree& number : item) numbers.push_back(number_or(number, 0));
  }
  return numbers;
}

void add_segmentation(const JsonTree& segmentation, Object& object) {
  if (segmentation.is_array()) {
    for (const JsonTree& polygon : segmentation) object.polygons.push_back(to_polygon(polygon));
  }
  const JsonTree& counts = member(segmentation, "counts");
  if (counts.is_string()) object.runs = decode_run_lengths(json::text_of(counts));
  if (counts.is_array() && std::ranges::all_of(counts, &JsonTree::is_number_unsigned))
    object.runs = counts.get<RunLengths>();
}

Scene read_cityscapes(const JsonTree& document, bool with_masks) {
  Scene scene{.width = number_or(member(document, "imgWidth"), 0),
              .height = number_or(member(document, "imgHeight"), 0),
              .is_in_pixels = true};
  if (!with_masks) return scene;
  for (const JsonTree& object : member(document, "objects")) {
    scene.objects.push_back({.category = json::text_of(member(object, "label")),
                             .polygons = {to_polygon(member(object, "polygon"))}});
  }
  return scene;
}

Scene read_coco(const JsonTree& document, const JsonTree& annotations, bool with_masks) {
  const JsonTree& image = member(document, "image").is_object() ? document["image"] : document;
  Scene scene{.width = number_or(member(image, "width"), 0),
              .height = number_or(member(image, "height"), 0),
              .is_in_pixels = true};
  CategoryNames known;
  for (const JsonTree& category : member(document, "categories")) {
    const JsonTree& name = member(category, "name");
    known[id_of(member(category, "id"))] = id_of(name.is_null() ? member(category, "id") : name);
  }
  const CategoryNames* names = member(document, "categories").is_array() ? &known : nullptr;
  for (const JsonTree& annotation : annotations) {
    // An image's entry from `pack --coco` does not list the categories of panoptic segments.
    if (const JsonTree& segments = member(annotation, "segments_info"); segments.is_array()) {
      for (const JsonTree& segment : segments) add_object(segment, "segment", names, scene);
      continue;
    }
    const std::string unknown = add_object(annotation, "annotation", names, scene);
    if (with_masks) add_segmentation(member(annotation, "segmentation"), scene.objects.back());
    if (unknown.empty() || !scene.fault.empty()) continue;
    scene.fault = fmt::format("{} has the category {}, which is not in the 'categories' list",
                              scene.objects.back().location, unknown);
    scene.fault_box = scene.objects.back().box;
  }
  return scene;
}

/// Units are percent of the image. A rotated rectangle gets no box: its corner does not locate it.
void add_rectangle(const JsonTree& value, Scene& scene) {
  const JsonTree& labels = value["rectanglelabels"];
  Object& object = scene.objects.emplace_back(fmt::format("rectangle {}", scene.objects.size() + 1),
                                              labels.empty() ? "" : json::text_of(labels[0]));
  if (number_or(member(value, "rotation"), 0) != 0) return;
  object.box = to_box(JsonTree::array(
      {member(value, "x"), member(value, "y"), member(value, "width"), member(value, "height")}));
}

/// Each Label Studio export nests the rectangles differently, and the CSV has them in a string.
void find_rectangles(const JsonTree& value, Scene& scene) {
  if (value.is_string()) {
    const auto& text = value.get_ref<const std::string&>();
    if (text.starts_with("[{")) find_rectangles(json::parse_tree(text), scene);
  } else if (member(value, "rectanglelabels").is_array()) {
    add_rectangle(value, scene);
  } else if (value.is_structured() && member(value, "was_cancelled") != true) {
    for (const auto& [key, inner] : value.items()) {
      if (key != "drafts" && !key.starts_with("prediction")) find_rectangles(inner, scene);
    }
  }
}

}  // namespace

std::optional<Scene> parse_json_scene(std::string_view text, bool with_masks) {
  const auto mentions = [&](std::string_view key) { return text.find(key) != std::string::npos; };
  if (mentions("rectanglelabels")) {
    Scene scene{.width = 100, .height = 100};
    find_rectangles(json::parse_tree(text), scene);
    return scene;
  }
  if (mentions("\"imgWidth\"") && mentions("\"polygon\""))
    return read_cityscapes(json::parse_tree(text), with_masks);
  if (!mentions("\"bbox\"") && !mentions("\"category_id\"") && !mentions("\"image_id\""))
    return std::nullopt;
  const JsonTree document = json::parse_tree(text);
  const JsonTree& annotations = document.is_array() ? document : member(document, "annotations");
  if (!annotations.is_array()) return std::nullopt;
  return read_coco(document, annotations, with_masks);
}

}  // namespace shard::labels
