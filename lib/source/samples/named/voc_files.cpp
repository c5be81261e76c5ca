// Finds the lists of splits in VOC's ImageSets, and the class names that labelling tools export.
#include <fmt/format.h>

#include <array>
#include <map>

#include "dataset/split_names.h"
#include "formats/common/text.h"
#include "source/samples/named/side_files.h"

namespace shard {
namespace {

constexpr std::string_view image_sets_folder = "imagesets/";

/// A list in ImageSets names the images of the folder above that, as each year of VOC has its own.
void start_at_voc_root(FoundTable& list) {
  const std::size_t at = ascii_lower(list.folder).rfind(image_sets_folder);
  if (at == std::string::npos) return;
  list.folder.resize(at);
  list.is_only_for_folder = true;
}

bool is_voc_class_list(const Entry& entry) {
  return is_one_of(base_name(entry.path),
                   std::array{"labelmap.txt", "class_names.txt", "classes.txt"});
}

/// The lists of one task of one year. `none` stands for trainval.txt, which joins train and val.
using TaskLists = std::multimap<SplitKind, const Entry*>;

bool have_same_content(const FileRange& a, const FileRange& b) {
  constexpr std::size_t max_voc_list_bytes = 64 << 20;
  return a.size == b.size && a.size <= max_voc_list_bytes && a.read(0, a.size) == b.read(0, b.size);
}

void add_voc_lists(const SourceContext& context, const std::map<std::string, TaskLists>& tasks,
                   SideFiles& found) {
  const auto main = tasks.find("main/");
  const TaskLists& lists = (main != tasks.end() ? main : tasks.begin())->second;
  for (const auto& [kind, entry] : lists) {
    if (kind == SplitKind::none && lists.contains(SplitKind::training)) continue;
    FoundTable list = open_name_list(context, *entry, std::string(usual_split_name(kind)));
    list.yields = kind == SplitKind::none;
    if (kind == SplitKind::test && lists.contains(SplitKind::validation) &&
        have_same_content(found.split_lists.back().file, list.file)) {
      context.findings.add(
          Severity::warning, "shared_split", {.path = list.name},
          fmt::format("this list is the same as {}, so its samples are only in {}",
                      found.split_lists.back().name, found.split_lists.back().split));
      continue;
    }
    found.split_lists.push_back(std::move(list));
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
    if (at == std::string::npos || entry.size == 0 || (!is_split_name(name) && name != "trainval"))
      continue;
    const std::string task(folders_of(path).substr(at + image_sets_folder.size()));
    // Those of the tasks Action and Layout list persons, and not images.
    if (task != "action/" && task != "layout/")
      by_root[path.substr(0, at)][task].emplace(split_kind(name), &entry);
  }
  for (const auto& [root, tasks] : by_root) add_voc_lists(context, tasks, found);
}

}  // namespace

void read_voc_files(const SourceContext& context, const SourceOptions& options,
                    const FileRoles& roles, SideFiles& found) {
  if (found.split_lists.empty()) find_voc_lists(context, roles, found);
  std::ranges::for_each(found.split_lists, start_at_voc_root);
  if (options.classes_file.empty())
    found.classes = read_class_lists(context, roles, is_voc_class_list);
}

}  // namespace shard
