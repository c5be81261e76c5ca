// Opens the lists that --split-list names, finds VOC's ImageSets, and names Cityscapes' labels.
#include "source/samples/named/side_files.h"

#include <fmt/format.h>

#include <array>
#include <map>

#include "formats/common/text.h"
#include "source/archive/open_archives.h"

namespace shard {
namespace {

constexpr std::string_view image_sets_folder = "imagesets/";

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

/// A list in ImageSets names the images of the folder above that, as each year of VOC has its own.
void start_at_voc_root(FoundTable& list) {
  const std::size_t at = ascii_lower(list.folder).rfind(image_sets_folder);
  if (at == std::string::npos) return;
  list.folder.resize(at);
  list.is_only_for_folder = true;
}

FoundTable open_named_list(const SourceContext& context, const FileRoles& roles,
                           const std::string& split, const Path& file) {
  if (const std::optional<Entry> inside = roles.find_named(file))
    return open_side_file(context, *inside, split);
  const auto found = find_in_sources(context.sources, file);
  return {FileRange::open(context.job, file, context.scratch), file.filename(),
          found ? to_nfc(folders_of(found->second)) : "", split};
}

/// The lists of one task of one year, by their base names.
using TaskLists = std::map<std::string, const Entry*>;

void add_voc_lists(const SourceContext& context, const std::map<std::string, TaskLists>& tasks,
                   SideFiles& found) {
  const auto main = tasks.find("main/");
  const TaskLists& lists = (main != tasks.end() ? main : tasks.begin())->second;
  for (const auto& [name, entry] : lists) {
    // It joins train and val, and stands for train only if they are not there.
    if (name == "trainval" && lists.contains("train")) continue;
    found.split_lists.push_back(
        open_side_file(context, *entry, name == "trainval" ? "train" : name));
  }
  if (tasks.size() == 1) return;
  context.findings.add(Severity::note, "split_lists", {.path = found.split_lists.back().folder},
                       "the splits are from the lists in this folder. For those of another task, "
                       "pass options such as --split-list train=Segmentation/train.txt");
}

void find_voc_lists(const SourceContext& context, const FileRoles& roles, SideFiles& found) {
  std::map<std::string, std::map<std::string, TaskLists>> by_root;
  for (const Entry& entry : roles.side_files()) {
    const std::string path = ascii_lower(entry.path);
    const std::string name = Path(path).stem();
    const std::size_t at = path.rfind(image_sets_folder);
    if (at == std::string::npos || entry.size == 0 ||
        !is_one_of(name, std::array{"train", "val", "test", "trainval"})) {
      continue;
    }
    const std::string task(folders_of(path).substr(at + image_sets_folder.size()));
    // Those of the tasks Action and Layout list persons, and not images.
    if (task != "action/" && task != "layout/") by_root[path.substr(0, at)][task][name] = &entry;
  }
  for (const auto& [root, tasks] : by_root) add_voc_lists(context, tasks, found);
}

}  // namespace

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
  if (layout == NamedLayout::voc) {
    if (found.split_lists.empty()) find_voc_lists(context, roles, found);
    std::ranges::for_each(found.split_lists, start_at_voc_root);
  }
  if (layout == NamedLayout::cityscapes) {
    for (const char* label : cityscapes_labels) found.classes.push_back({label});
  }
  return found;
}

}  // namespace shard
