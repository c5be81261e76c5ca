// The table of named layouts, and the names by which each is recognised.
#include "source/samples/named/named_layouts.h"

#include <fmt/format.h>

#include <array>

#include "formats/common/text.h"

namespace shard {
namespace {

enum LayoutClue : std::uint16_t {
  yolo_names = 1,
  yolo_label = 2,
  voc_annotation = 4,
  voc_image = 8,
  coco_file = 16,
  cityscapes_image = 32,
  cityscapes_mask = 64,
  transcript_file = 128,
  flac_file = 256,
  jpeg_file = 512,
  yolo_image = 1024,
};

bool is_in_folder(std::string_view path, std::string_view folder) {
  const std::size_t at = path.rfind(folder);
  return at != std::string_view::npos && (at == 0 || path[at - 1] == '/');
}

unsigned clue_if(bool is_there, LayoutClue clue) { return is_there ? unsigned{clue} : 0; }

unsigned clues_of(std::string_view path) {
  const std::string_view name = base_name(path);
  const std::string_view extension = extension_of(name);
  if (extension == "jpg" || extension == "png") {
    return clue_if(extension == "jpg", jpeg_file) |
           clue_if(is_in_folder(path, "images/"), yolo_image) |
           clue_if(is_in_folder(path, "JPEGImages/"), voc_image) |
           clue_if(name.ends_with("_leftImg8bit.png"), cityscapes_image) |
           clue_if(name.ends_with("_labelIds.png"), cityscapes_mask);
  }
  if (extension == "txt") {
    return clue_if(name.ends_with(".trans.txt"), transcript_file) |
           clue_if(name == "classes.txt", yolo_names) |
           clue_if(is_in_folder(path, "labels/"), yolo_label);
  }
  if (extension == "json")
    return clue_if(name.starts_with("instances_") || name.ends_with(".coco.json"), coco_file);
  if (extension == "xml") return clue_if(is_in_folder(path, "Annotations/"), voc_annotation);
  return clue_if(extension == "flac", flac_file) |
         clue_if(extension == "yaml" || extension == "yml", yolo_names);
}

}  // namespace

const LayoutDescription& describe(NamedLayout layout) {
  // In the order of NamedLayout, after `none`.
  static const std::array<LayoutDescription, 5> descriptions{{
      {.name = "yolo",
       .example = "images/train/1.jpg with labels/train/1.txt, or train/images/1.jpg with "
                  "train/labels/1.txt",
       .media = {"**/images/*", "**/obj/*", "**/obj_*_data/*"},
       .annotations = {"**/labels/*.txt", "**/images/*.txt", "**/obj/*.txt", "**/obj_*_data/*.txt"},
       .side_files = {"*.yaml", "*.yml", "*.names", "*.txt"},
       .folders = {{"images", ""}, {"labels", ""}}},
      {.name = "voc",
       .example = "JPEGImages/1.jpg with Annotations/1.xml",
       .media = {"**/JPEGImages/*", "**/images/*"},
       .other_media = {"*.jpg", "*.jpeg"},
       .annotations = {"*.xml", "**/SegmentationClass/*.png", "**/SegmentationObject/*.png"},
       .side_files = {"**/ImageSets/*.txt", "labelmap.txt", "class_names.txt", "classes.txt"},
       .folders = {{"JPEGImages", ""},
                   {"images", ""},
                   {"Annotations", ""},
                   {"SegmentationClass", "mask"},
                   {"SegmentationObject", "instances"}}},
      {.name = "coco",
       .example = "train2017/1.jpg with annotations/instances_train2017.json, or train/1.jpg with "
                  "train/_annotations.coco.json",
       .media = {"*"},
       .not_media = {"**/panoptic_*/*.png", "**/*_pixelmaps/*.png"},
       .side_files = {"*.json"}},
      {.name = "cityscapes",
       .example = "leftImg8bit/train/ulm/1_leftImg8bit.png with "
                  "gtFine/train/ulm/1_gtFine_labelIds.png",
       .media = {"*_leftImg8bit.*"},
       .annotations = {"*_gtFine_*", "*_gtCoarse_*"},
       .folders = {{"leftImg8bit", ""}, {"gtFine", ""}, {"gtCoarse", ""}},
       .suffixes = {{"_leftImg8bit", ""},
                    {"_gtFine_labelIds", "labelids"},
                    {"_gtFine_instanceIds", "instanceids"},
                    {"_gtFine_labelTrainIds", "seg_trainids"},
                    {"_gtFine_color", "color"},
                    {"_gtFine_polygons", "polygons"},
                    {"_gtCoarse_labelIds", "coarse_labelids"},
                    {"_gtCoarse_instanceIds", "coarse_instances"},
                    {"_gtCoarse_labelTrainIds", "coarse_seg_train"},
                    {"_gtCoarse_color", "coarse_seg_color"},
                    {"_gtCoarse_polygons", "coarse_polygons"}},
       .drops_parents = true},
      {.name = "librispeech",
       .example = "dev-clean/84/121123/84-121123-0000.flac with 84-121123.trans.txt beside it",
       .media = {"*"}},
  }};
  return descriptions.at(static_cast<std::size_t>(layout) - 1);
}

SourceLayout with_layout_pairing(SourceLayout layout) {
  if (layout.name == NamedLayout::none) return layout;
  const LayoutDescription& description = describe(layout.name);
  std::ranges::copy(description.folders, std::back_inserter(layout.folders));
  std::ranges::copy(description.suffixes, std::back_inserter(layout.suffixes));
  return layout;
}

SourceOptions with_layout_options(SourceOptions options) {
  SourceLayout& layout = options.layout;
  if (layout.name != NamedLayout::librispeech || !layout.folder_tables.empty()) return options;
  layout.folder_tables = {"*.trans.txt"};
  options.tables.separator = ' ';
  options.tables.quotes = false;
  options.tables.path_column = "1";
  if (options.tables.columns.empty()) options.tables.columns = {{"2", "txt"}};
  return options;
}

void LayoutRecognizer::add(const Entry& file) { clues_ |= clues_of(file.path); }

std::optional<Suggestion> LayoutRecognizer::suggestion() const {
  constexpr std::array<std::pair<NamedLayout, unsigned>, 5> needed_clues{{
      {NamedLayout::yolo, yolo_names | yolo_label | yolo_image},
      {NamedLayout::voc, voc_annotation | voc_image},
      {NamedLayout::cityscapes, cityscapes_image | cityscapes_mask},
      {NamedLayout::coco, coco_file | jpeg_file},
      {NamedLayout::librispeech, transcript_file | flac_file},
  }};
  for (const auto& [layout, needed] : needed_clues) {
    if ((clues_ & needed) != needed) continue;
    const LayoutDescription& description = describe(layout);
    return Suggestion{fmt::format("--layout {}", description.name),
                      fmt::format("the files are arranged like {}", description.example)};
  }
  return std::nullopt;
}

}  // namespace shard
