// Reads the splits and the class names of a YOLO dataset from its data.yaml.
#include <fmt/format.h>

#include <map>

#include "base/message.h"
#include "dataset/split_names.h"
#include "formats/common/text.h"
#include "source/samples/named/side_files.h"
#include "source/table/class_file.h"
#include "source/table/path_matcher.h"

namespace shard {
namespace {

constexpr std::size_t max_yaml_bytes = 16 << 20;

bool is_yaml(const Entry& entry) {
  return is_one_of(ascii_lower(extension_of(entry.path)), std::array{"yaml", "yml"});
}

bool is_name_list(const Entry& entry) {
  return base_name(entry.path) == "classes.txt" || entry.path.ends_with(".names");
}

std::string text_of_yaml(const SourceContext& context, const Entry& entry) {
  const FileRange file = open_side_file(context, entry).file;
  return decode_text(file, context.text("")).read(0, max_yaml_bytes);
}

/// Other YAML files, such as a training run's settings, name no classes. Null if there is none.
const Entry* find_description(const SourceContext& context, const FileRoles& roles) {
  const Entry* found = nullptr;
  for (const Entry& entry : roles.side_files()) {
    if (!is_yaml(entry) ||
        ('\n' + text_of_yaml(context, entry)).find("\nnames") == std::string::npos)
      continue;
    if (found != nullptr) {
      throw_usage_error(
          context.sources[entry.source].locate(entry.path),
          message("this file and {} both describe a YOLO dataset. Pack one dataset at "
                  "a time, or leave one file out with <exclude>",
                  found->path));
    }
    found = &entry;
  }
  return found;
}

/// Whether the list begins in a split's folder that the sources lack, though they have others.
bool is_for_absent_images(const FoundTable& list, const FileRoles& roles) {
  const std::string start = list.file.read(0, 4096);
  const std::string path = table::normalize_cell(start.substr(0, start.find('\n')));
  const auto name_of = [](std::string_view folders) {
    return Path(folders).parent_path().filename();
  };
  const Path name = name_of(split_folder_in(folders_of(path)));
  return !name.empty() && !roles.split_folders().empty() &&
         std::ranges::count(roles.split_folders(), name, name_of) == 0;
}

void add_list(const SourceContext& context, const FileRoles& roles, const Entry& entry,
              std::string split, SideFiles& found) {
  FoundTable list = open_name_list(context, entry, std::move(split));
  if (!is_for_absent_images(list, roles)) {
    found.split_lists.push_back(std::move(list));
    return;
  }
  context.findings.add(Severity::note, "unused_annotations", {.path = list.name},
                       "this list was not read, because the folder of its images is not in the "
                       "sources");
}

/// Darknet's datasets have no YAML file, but lists such as train.txt.
void find_lists_by_name(const SourceContext& context, const FileRoles& roles, SideFiles& found) {
  const auto is_plain_split = [](const std::string& folder) {
    return is_split_name(Path(folder).parent_path().filename().native());
  };
  if (std::ranges::any_of(roles.split_folders(), is_plain_split)) return;
  for (const Entry& entry : roles.side_files()) {
    const std::string name = Path(entry.path).stem();
    if (entry.size > 0 && entry.path.ends_with(".txt") && is_split_name(name))
      add_list(context, roles, entry, plain_split_name(name), found);
  }
}

void add_split_list(const SourceContext& context, const FileRoles& roles, const std::string& split,
                    std::string_view path, SideFiles& found) {
  const std::vector<Entry>& files = roles.side_files();
  const auto list = std::ranges::find(files, base_name(path),
                                      [](const Entry& entry) { return base_name(entry.path); });
  if (list != files.end()) {
    add_list(context, roles, *list, split, found);
    return;
  }
  context.findings.add(Severity::warning, "missing_list", {.path = std::string(path)},
                       fmt::format("the dataset's YAML file names this list for the split {}, but "
                                   "it is not in the sources. Pass it with --split-list",
                                   split));
}

void read_splits(const SourceContext& context, const FileRoles& roles, const Entry& yaml,
                 SideFiles& found) try {
  std::map<std::string, std::string> split_by_path;
  for (const auto& [split, typed] : parse_yolo_splits(text_of_yaml(context, yaml))) {
    const std::string path = table::normalize_cell(typed);
    const auto [first, is_new] = split_by_path.emplace(path, split);
    if (!is_new) {
      context.findings.add(
          Severity::warning, "shared_split", {.path = yaml.path},
          fmt::format("the splits {0} and {1} are both {2}, so its samples are "
                      "only in {0}{3}",
                      first->second, split, typed,
                      split == held_out_split ? ". To hold some out, pass --val 10%" : ""));
    } else if (path.ends_with(".txt")) {
      add_split_list(context, roles, split, path, found);
    } else {
      const std::string inside = path + (path.ends_with('/') ? "_" : "/_");
      found.split_folders.emplace_back(folders_of(roles.pairing().apply(inside).path), split);
    }
  }
} catch (const FormatError& error) {
  refuse_text(open_side_file(context, yaml).file, error.what());
}

}  // namespace

void read_yolo_files(const SourceContext& context, const SourceOptions& options,
                     const FileRoles& roles, SideFiles& found) {
  const Entry* names = find_description(context, roles);
  if (names != nullptr && found.split_lists.empty()) read_splits(context, roles, *names, found);
  if (found.split_lists.empty() && found.split_folders.empty())
    find_lists_by_name(context, roles, found);
  if (!options.classes_file.empty()) return;
  found.classes = names != nullptr ? table::read_class_entries(open_side_file(context, *names).file,
                                                               context.text(""))
                                   : read_class_lists(context, roles, is_name_list);
  if (!found.classes.empty()) return;
  context.findings.add(Severity::warning, "no_class_names", {},
                       "the sources have no data.yaml or classes.txt, so the classes have no "
                       "names. Pass such a file with --classes");
}

}  // namespace shard
