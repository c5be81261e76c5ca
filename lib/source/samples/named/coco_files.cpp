// Chooses the COCO files inside the sources, and finds the folder of images that each describes.
#include <fmt/format.h>

#include <map>

#include "base/message.h"
#include "base/wording.h"
#include "dataset/split_names.h"
#include "formats/common/text.h"
#include "source/samples/named/side_files.h"

namespace shard {
namespace {

/// A file that is no JSON at all counts too, so that reading it shows the damage.
bool may_be_coco(const SourceContext& context, const Entry& entry) {
  const std::string start = open_side_file(context, entry).file.read(0, 1 << 20);
  return entry.path.ends_with(".coco.json") || start.find_first_of("{[") == std::string::npos ||
         std::ranges::any_of(std::array{"\"images\"", "\"annotations\"", "\"categories\""},
                             [&](const char* key) { return start.find(key) != std::string::npos; });
}

/// A file in a source such as `valid/` is for that split, unless its own name says otherwise.
std::string split_of_coco_source(const SourceContext& context, const FileRoles& roles,
                                 std::uint32_t source) {
  const bool may_name_split = roles.split_folders().empty() && context.sources.size() > 1;
  return may_name_split ? split_of_source(context.sources[source], NamedLayout::coco) : "";
}

FoundTable open_coco_file(const SourceContext& context, const FileRoles& roles,
                          const Entry& entry) {
  return open_side_file(context, entry, split_of_coco_source(context, roles, entry.source));
}

/// COCO's own download has instances, captions and keypoints for the same images.
std::vector<FoundTable> default_coco_files(const SourceContext& context, const FileRoles& roles) {
  const auto is_instances = [](const Entry& it) {
    return base_name(it.path).starts_with("instances");
  };
  const bool has_instances = std::ranges::any_of(roles.side_files(), is_instances);
  std::vector<FoundTable> chosen;
  std::vector<std::string> others;
  for (const Entry& entry : roles.side_files()) {
    if (has_instances
            ? is_instances(entry)
            : !base_name(entry.path).starts_with("image_info") && may_be_coco(context, entry)) {
      chosen.push_back(open_coco_file(context, roles, entry));
    } else {
      others.push_back(entry.path);
    }
  }
  if (!others.empty()) {
    context.findings.add(Severity::note, "unused_annotations", {},
                         fmt::format("these files were not read: {}. To use one instead, pass it "
                                     "with --coco",
                                     listed(others)));
  }
  return chosen;
}

std::string_view last_folder(std::string_view folders) {
  return base_name(folders.substr(0, folders.size() - 1));
}

/// The split folders that the file may describe: those it lies in, or else is named after.
std::vector<std::string> folders_described(const FoundTable& file,
                                           const std::set<std::string>& folders) {
  const std::string name = Path(file.name).stem();
  const SplitKind kind = split_mentioned_in(name);
  const auto lies_in = [&](const std::string& it) { return file.folder.starts_with(it); };
  const auto has_name = [&](const std::string& it) { return name.ends_with(last_folder(it)); };
  // A year in both names must be the same.
  const auto has_kind = [&](const std::string& it) {
    return split_mentioned_in(last_folder(it)) == kind &&
           !(is_ascii_digit(name.back()) && is_ascii_digit(last_folder(it).back()));
  };
  std::vector<std::string> found;
  std::ranges::copy_if(folders, std::back_inserter(found), lies_in);
  if (found.empty()) std::ranges::copy_if(folders, std::back_inserter(found), has_name);
  if (found.empty() && kind != SplitKind::none)
    std::ranges::copy_if(folders, std::back_inserter(found), has_kind);
  return found;
}

/// Returns false if the file is for a split whose images are not in the sources.
bool find_images(FoundTable& file, const std::set<std::string>& folders) {
  const SplitKind kind = split_mentioned_in(base_name(file.name));
  if (folders.empty()) {
    if (kind != SplitKind::none) file.split = usual_split_name(kind);
    return true;
  }
  const std::vector<std::string> described = folders_described(file, folders);
  if (described.size() == 1) {
    file.folder = described.front();
    file.is_only_for_folder = true;
  }
  return !described.empty() || kind == SplitKind::none;
}

void require_one_for_each_split(const std::vector<FoundTable>& files) {
  std::map<std::pair<std::string, std::string>, const FoundTable*> by_images;
  for (const FoundTable& file : files) {
    const auto [first, is_new] = by_images.try_emplace({file.folder, file.split}, &file);
    if (is_new) continue;
    throw_usage_error(file.file.name,
                      message("this file and {} may describe the same images. Name the files to "
                              "use with <coco>",
                              first->second->name));
  }
}

}  // namespace

void choose_coco_files(const SourceContext& context, const SourceOptions& options,
                       const FileRoles& roles, SideFiles& found) {
  std::vector<FoundTable> files;
  for (const Path& file : options.tables.coco_files) {
    const std::optional<Entry> inside = roles.find_named(file);
    const auto place = inside ? std::nullopt : find_in_sources(context.sources, file);
    files.push_back(
        inside ? open_coco_file(context, roles, *inside)
               : FoundTable{FileRange::open(context.job, file, context.scratch), file.filename(),
                            place ? to_nfc(folders_of(place->second)) : "",
                            place ? split_of_coco_source(context, roles, place->first) : ""});
  }
  const bool is_default = files.empty();
  if (is_default) files = default_coco_files(context, roles);
  for (FoundTable& file : files) {
    if (find_images(file, roles.split_folders()) || !is_default) {
      found.coco_files.push_back(std::move(file));
      continue;
    }
    context.findings.add(
        Severity::note, "unused_annotations", {.path = file.name},
        "this file was not read, because the sources have no folder for its split. "
        "If its images are in another split's folder, pass that folder and the "
        "folder of annotations as the sources");
  }
  if (is_default) require_one_for_each_split(found.coco_files);
  if (!found.coco_files.empty()) return;
  throw_usage_error(options.sources.front(),
                    message("<layout coco> found no COCO file for these images. Add the archive of "
                            "annotations to the sources, or pass the file with <coco>"));
}

}  // namespace shard
