// Opens the lists that --split-list names, reads lists of classes, and names Cityscapes' labels.
#include "source/samples/named/side_files.h"

#include <fmt/format.h>

#include <array>

#include "base/message.h"
#include "formats/table/csv.h"
#include "source/archive/open_archives.h"
#include "source/table/class_file.h"

namespace shard {
namespace {

/// By the values in the labelIds masks.
constexpr std::array cityscapes_labels{"unlabeled",  "ego vehicle",   "rectification border",
                                       "out of roi", "static",        "dynamic",
                                       "ground",     "road",          "sidewalk",
                                       "parking",    "rail track",    "building",
                                       "wall",       "fence",         "guard rail",
                                       "bridge",     "tunnel",        "pole",
                                       "polegroup",  "traffic light", "traffic sign",
                                       "vegetation", "terrain",       "sky",
                                       "person",     "rider",         "car",
                                       "truck",      "bus",           "caravan",
                                       "trailer",    "train",         "motorcycle",
                                       "bicycle"};

FoundTable open_named_list(const SourceContext& context, const FileRoles& roles,
                           const std::string& split, const Path& file) {
  if (const std::optional<Entry> inside = roles.find_named(file))
    return open_side_file(context, *inside, split);
  const auto found = find_in_sources(context.sources, file);
  return {FileRange::open(context.job, file, context.scratch), file.filename(),
          found ? to_nfc(folders_of(found->second)) : "", split};
}

/// CVAT's labelmap.txt has comments, and lines such as `car:0,128,0::`.
std::vector<ClassEntry> read_label_map(const SourceContext& context, const FileRange& file) {
  constexpr std::size_t max_line_bytes = 4096;
  std::vector<ClassEntry> classes;
  for_each_line(context.job, decode_text(file, context.text("")), "\r\n", max_line_bytes,
                [&](std::string_view line) {
                  const std::string_view name = csv::trimmed(line.substr(0, line.find(':')));
                  if (!name.empty() && !name.starts_with('#')) classes.push_back({to_nfc(name)});
                });
  return classes;
}

}  // namespace

std::vector<ClassEntry> read_class_lists(const SourceContext& context, const FileRoles& roles,
                                         bool (*is_list)(const Entry&)) {
  const Entry* first = nullptr;
  std::vector<ClassEntry> classes;
  for (const Entry& entry : roles.side_files()) {
    if (!is_list(entry) || entry.size == 0) continue;
    const FileRange file = open_side_file(context, entry).file;
    std::vector<ClassEntry> own = base_name(entry.path) == "labelmap.txt"
                                      ? read_label_map(context, file)
                                      : table::read_class_entries(file, context.text(""));
    if (first == nullptr) {
      first = &entry;
      classes = std::move(own);
    } else if (names_by_number(own) != names_by_number(classes)) {
      throw_usage_error(file.name,
                        message("this file and {} number the classes differently. Make the labels "
                                "agree, or pass the list that holds for all with <classes>",
                                first->path));
    }
  }
  return classes;
}

FoundTable open_name_list(const SourceContext& context, const Entry& entry, std::string split) {
  FoundTable list = open_side_file(context, entry, std::move(split));
  list.has_whole_lines = true;
  return list;
}

FoundTable open_side_file(const SourceContext& context, const Entry& entry, std::string split) {
  return {archive::open_entry(context.sources, context.containers, entry), entry.path,
          to_nfc(folders_of(entry.path)), std::move(split)};
}

SideFiles read_side_files(const SourceContext& context, const SourceOptions& options,
                          const FileRoles& roles) {
  SideFiles found;
  const NamedLayout layout = options.layout.name;
  for (const auto& [split, file] : options.layout.split_lists)
    found.split_lists.push_back(open_named_list(context, roles, split, file));
  if (layout == NamedLayout::yolo) read_yolo_files(context, options, roles, found);
  if (layout == NamedLayout::coco) choose_coco_files(context, options, roles, found);
  if (layout == NamedLayout::voc) read_voc_files(context, options, roles, found);
  if (layout == NamedLayout::cityscapes) {
    for (const char* label : cityscapes_labels) found.classes.push_back({label});
  }
  return found;
}

}  // namespace shard
