// Annotation formats: the boxes of YOLO, COCO, VOC and Label Studio, and Label Studio rows.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/json/records.h"
#include "formats/labels/run_lengths.h"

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
  FrameSize mask_size{};  ///< Of its run-length mask, if it has one.
  /// Only if masks were asked for. Each polygon has x and y in turn.
  std::vector<std::vector<double>> polygons{};
  RunLengths runs{};
};

struct Scene {
  std::vector<Object> objects;
  /// The image's size, in the boxes' units. 0 if those are pixels and the labels do not say.
  double width = 0;
  double height = 0;
  bool is_in_pixels = false;
  std::string fault;                       ///< The first thing that could not be read, if any.
  std::optional<BoundingBox> fault_box{};  ///< The box of the object that `fault` is about, if any.
};

/// Boxes, polygons and poses. Nothing unless the first line is a class and at least four numbers.
std::optional<Scene> parse_yolo(std::string_view text);

/// Objects and their parts. A box is as wide as `xmax - xmin`. Nothing for other XML. Throws
/// FormatError if a VOC file is not well-formed.
std::optional<Scene> parse_voc(std::string_view text);

/// One image's COCO annotations, as a list or under `annotations`, a Label Studio task's
/// rectangles, or the size that Cityscapes polygons state. Nothing for other JSON. `with_masks`
/// adds COCO's segmentations and Cityscapes' polygons, and may throw FormatError.
std::optional<Scene> parse_json_scene(std::string_view text, bool with_masks = false);

/// Whether a row is a task of the full JSON export, or an annotation of JSON-MIN, CSV or TSV.
bool is_label_studio_row(const std::vector<json::Property>& row);

/// Adds columns for the keys of `data`, for the first annotation's choices and texts, and
/// `task_file` for the path that the file had before it was imported into Label Studio.
void flatten_label_studio_row(std::vector<json::Property>& row);

}  // namespace shard::labels
