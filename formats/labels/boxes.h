// Detection labels: the objects that YOLO, COCO or Label Studio mark in an image.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace shard::labels {

struct BoundingBox {
  double left = 0;
  double top = 0;
  double width = 0;
  double height = 0;
};

struct Object {
  std::string location;  ///< Such as `line 3`.
  std::string category;
  std::optional<BoundingBox> box;
  std::optional<std::string> caption;
};

struct Scene {
  std::vector<Object> objects;
  /// The image's size, in the boxes' units. 0 if those are pixels and the labels do not say.
  double width = 0;
  double height = 0;
  bool is_in_pixels = false;
  std::string fault;  ///< The first thing that could not be read, if any.
};

/// Boxes, polygons and poses. Nothing unless the first line is a class and at least four numbers.
std::optional<Scene> parse_yolo(std::string_view text);

/// One image's COCO annotations, as a list or under `annotations`, or a Label Studio task's
/// rectangles. Nothing for other JSON.
std::optional<Scene> parse_json_scene(std::string_view text);

}  // namespace shard::labels
