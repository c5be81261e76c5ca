#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "formats/common/text.h"
#include "formats/json/tree.h"
#include "formats/labels/boxes.h"

namespace shard::labels {
namespace {

using json::member;
using json::Tree;

double number_or(const Tree& value, double otherwise) {
  return value.is_number() ? value.get<double>() : otherwise;
}

std::optional<Box> to_box(const Tree& numbers) {
  if (!numbers.is_array() || numbers.size() != 4 || !std::ranges::all_of(numbers, &Tree::is_number))
    return std::nullopt;
  return Box{numbers[0], numbers[1], numbers[2], numbers[3]};
}

std::string id_of(const Tree& value) {
  const std::string text = json::text_of(value);
  return std::string(as_integer(text).value_or(text));
}

Scene read_coco(const Tree& document, const Tree& annotations) {
  const Tree& image = member(document, "image").is_object() ? document["image"] : document;
  Scene scene{.width = number_or(member(image, "width"), 0),
              .height = number_or(member(image, "height"), 0),
              .is_in_pixels = true};
  const bool lists_categories = member(document, "categories").is_array();
  std::map<std::string, std::string> names;
  for (const Tree& category : member(document, "categories")) {
    const Tree& name = member(category, "name");
    names[id_of(member(category, "id"))] = id_of(name.is_null() ? member(category, "id") : name);
  }
  for (const Tree& annotation : annotations) {
    const Tree& id = member(annotation, "id");
    Object& object = scene.objects.emplace_back(
        "annotation " + (id.is_null() ? std::to_string(scene.objects.size() + 1) : id_of(id)));
    object.box = to_box(member(annotation, "bbox"));
    const std::string category = id_of(member(annotation, "category_id"));
    if (!lists_categories) object.category = category;
    if (names.contains(category)) object.category = names[category];
    if (!scene.fault.empty()) continue;
    if (!object.box && annotation.contains("bbox")) {
      scene.fault = fmt::format("the bbox of {} is not four numbers", object.place);
    } else if (object.category != category && object.category.empty()) {
      scene.fault =
          fmt::format("{} has the category {}, which 'categories' lacks", object.place, category);
    }
  }
  return scene;
}

/// In percent of the picture. The corner of a turned rectangle does not tell where it lies.
Scene read_label_studio(const Tree& annotations) {
  Scene scene{.width = 100, .height = 100};
  for (const Tree& annotation : annotations) {
    if (member(annotation, "was_cancelled") == true) continue;
    for (const Tree& result : member(annotation, "result")) {
      const Tree& value = member(result, "value");
      const Tree& labels = member(value, "rectanglelabels");
      if (!labels.is_array()) continue;
      Object& object =
          scene.objects.emplace_back(fmt::format("rectangle {}", scene.objects.size() + 1),
                                     labels.empty() ? "" : json::text_of(labels[0]));
      if (number_or(member(value, "rotation"), 0) != 0) continue;
      object.box = to_box(Tree::array({member(value, "x"), member(value, "y"),
                                       member(value, "width"), member(value, "height")}));
    }
  }
  return scene;
}

}  // namespace

std::optional<Scene> parse_json_scene(std::string_view text) {
  const auto mentions = [&](std::string_view key) { return text.find(key) != std::string::npos; };
  const bool is_task = mentions("\"rectanglelabels\"");
  if (!is_task && !mentions("\"bbox\"") && !mentions("\"category_id\"")) return std::nullopt;
  const Tree document = json::parse_tree(text);
  const Tree& annotations = document.is_array() ? document : member(document, "annotations");
  if (!annotations.is_array()) return std::nullopt;
  return is_task ? read_label_studio(annotations) : read_coco(document, annotations);
}

}  // namespace shard::labels
