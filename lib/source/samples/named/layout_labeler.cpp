// Derives splits from folders, labels YOLO's background images, and reads VOC's object names.
#include "source/samples/named/layout_labeler.h"

#include <fmt/format.h>

#include "base/message.h"
#include "base/wording.h"
#include "dataset/split_names.h"
#include "formats/labels/voc_names.h"
#include "io/store/status_cache.h"
#include "source/archive/open_archives.h"
#include "source/files/file_names.h"
#include "source/samples/media_census.h"
#include "source/table/class_file.h"

namespace shard {
namespace {

constexpr std::size_t xml_files_at_once = 1024;
constexpr std::size_t max_xml_bytes = 4 << 20;

/// How many of the last folders of `ending` follow each other somewhere in `folders`.
std::size_t shared_folders(std::string_view folders, std::string_view ending) {
  const std::string padded = '/' + std::string(folders);
  for (; !ending.empty(); ending.remove_prefix(ending.find('/') + 1)) {
    if (padded.find('/' + std::string(ending)) != std::string::npos) break;
  }
  return static_cast<std::size_t>(std::ranges::count(ending, '/'));
}

}  // namespace

LayoutLabeler::LayoutLabeler(const SourceContext& context, const SourceOptions& options,
                             const FileRoles& roles, const SideFiles& side_files,
                             FolderLabeler& labeler, bool keeps_splits)
    : context_(context),
      options_(options),
      roles_(roles),
      side_files_(side_files),
      labeler_(labeler),
      keeps_splits_(keeps_splits) {
  if (options.layout.name == NamedLayout::none) return;
  name_split_folders();
  for (const Source& source : context.sources)
    split_by_source_.push_back(split_of_source(source, options.layout.name));
  // With several folders, data.yaml has told them apart.
  if (split_by_folder_.empty() && side_files.split_folders.size() <= 1 &&
      std::ranges::all_of(split_by_source_, &std::string::empty)) {
    only_split_ = options.split;
  }
}

/// `train2014` and `train2017` share images, so together they keep their full names.
void LayoutLabeler::name_split_folders() {
  std::map<std::string, std::set<std::string>> spellings;
  for (const std::string& folder : roles_.split_folders()) {
    const std::string name(base_name(std::string_view(folder).substr(0, folder.size() - 1)));
    split_by_folder_[folder] = name;
    spellings[plain_split_name(name)].insert(name);
  }
  for (auto& [folder, name] : split_by_folder_) {
    if (spellings[plain_split_name(name)].size() == 1) name = plain_split_name(name);
  }
}

/// Empty if the sample is in no split.
std::string LayoutLabeler::split_of(const Candidate& candidate) {
  const std::string_view folders = folders_of(candidate.stem);
  const std::string* best = nullptr;
  std::size_t most = 0;
  for (const auto& [ending, split] : side_files_.split_folders) {
    const std::size_t shared = shared_folders(folders, ending);
    if (shared > most) best = &split;
    most = std::max(most, shared);
  }
  if (best != nullptr) return *best;
  const auto found = split_by_folder_.find(split_folder_in(folders));
  if (found == split_by_folder_.end()) return split_of_sources(candidate.sample);
  warn_if_merged(found->first, found->second);
  return found->second;
}

std::string LayoutLabeler::split_of_sources(const PlannedSample& sample) const {
  const PlannedMember* first = nullptr;
  for (const PlannedMember& member : sample.members) {
    if (member.is_generated() || split_by_source_[member.source].empty()) continue;
    if (first == nullptr) first = &member;
    if (split_by_source_[member.source] == split_by_source_[first->source]) continue;
    throw_usage_error(context_.locate(member).path,
                      message("this file would form one sample with {}, which is in another "
                              "split. Pass the folder above both sources",
                              context_.locate(*first).path));
  }
  return first != nullptr ? split_by_source_[first->source] : only_split_;
}

/// For a folder that data.yaml does not name.
void LayoutLabeler::warn_if_merged(const std::string& folder, const std::string& split) {
  const auto has_split = [&](const auto& named) {
    return !named.first.empty() && named.second == split;
  };
  if (std::ranges::none_of(side_files_.split_folders, has_split) ||
      !unnamed_folders_.insert(folder).second) {
    return;
  }
  context_.findings.add(
      Severity::warning, "unnamed_folder", {.path = folder},
      fmt::format("this folder goes to the split {} because of its name, but the "
                  "dataset's YAML file has another folder for that split. Correct "
                  "the file, or leave this folder out with --exclude",
                  split));
}

std::optional<Skip> LayoutLabeler::label(Candidate& candidate) {
  const std::vector<PlannedMember>& members = candidate.sample.members;
  // Cityscapes' annotations may come for more splits than its images do.
  if (media_of(members) == SampleMedia::none) {
    ++lone_annotations_;
    return Skip{.reason = "no_image", .message = "this annotation has no image"};
  }
  if (options_.layout.name == NamedLayout::yolo) add_empty_labels(candidate);
  const PlannedMember* xml = candidate.sample.find("xml");
  if (xml != nullptr && options_.layout.name == NamedLayout::voc && options_.classes_file.empty() &&
      side_files_.classes.empty()) {
    unread_xml_.push_back({"", xml->path, xml->source, EntryKind::file, xml->size, xml->range});
    if (unread_xml_.size() == xml_files_at_once) read_object_names();
  }
  if (keeps_splits_) return std::nullopt;
  const std::string split = split_of(candidate);
  if (split.empty()) {
    return Skip{.reason = "no_split",
                .message = "this file is not inside a split's folder, but other files are"};
  }
  labeler_.assign_layout_split(candidate, split);
  return std::nullopt;
}

/// An image without a label file has no objects, unless its whole folder is unlabelled.
void LayoutLabeler::add_empty_labels(Candidate& candidate) {
  if (candidate.sample.find("txt") != nullptr || is_one_of("txt", options_.selection.require) ||
      !roles_.has_annotations_in(folders_of(candidate.stem))) {
    return;
  }
  candidate.sample.add_generated("txt", "");
  ++backgrounds_;
}

void LayoutLabeler::read_object_names() {
  std::mutex mutex;
  const auto read = [&](std::size_t i) {
    context_.job.checkpoint();
    std::optional<std::vector<std::string>> names;
    try {
      const FileRange file =
          archive::open_entry(context_.sources, context_.containers, unread_xml_[i]);
      names =
          labels::voc_object_names(file.read(0, std::min<std::uint64_t>(file.size, max_xml_bytes)));
    } catch (const Error& error) {
      if (is_outage(error)) throw;
      return;  // the write step lists the sample as skipped
    }
    const std::scoped_lock lock(mutex);
    if (!names) {
      context_.findings.add(Severity::warning, "unread_annotation", {.path = unread_xml_[i].path},
                            "this file is not valid XML. It is packed as it is, but its classes "
                            "may be missing from the class names. Repair it, or leave it out");
      return;
    }
    for (const std::string& name : *names) object_names_.insert(to_nfc(valid_utf8(name)));
  };
  if (is_url(options_.sources.front())) {
    for_each_remote(unread_xml_.size(), read);
  } else {
    context_.job.run_each(context_.job.threads(), unread_xml_.size(), read);
  }
  unread_xml_.clear();
  if (object_names_.size() <= table::max_classes) return;
  throw Error(ErrorKind::data, {.path = options_.sources.front()},
              fmt::format("the annotations name more than {} classes, which is the limit",
                          with_commas(table::max_classes)));
}

std::vector<ClassEntry> LayoutLabeler::finish() {
  if (backgrounds_ > 0) {
    const std::string doubt =
        lone_annotations_ == 0 ? ""
                               : fmt::format(". But {} had no image, so check that the names agree",
                                             counted(lone_annotations_, "label file"));
    context_.findings.add(doubt.empty() ? Severity::note : Severity::warning, "background_images",
                          {},
                          fmt::format("{} had no label file, and got an empty one, which means no "
                                      "objects{}. To leave such images out, pass --require txt",
                                      counted(backgrounds_, "image"), doubt));
  }
  if (!unread_xml_.empty()) read_object_names();
  std::vector<ClassEntry> classes = side_files_.classes;
  for (const std::string& name : object_names_) classes.push_back({name});
  if (classes.empty() && options_.layout.name == NamedLayout::voc &&
      options_.classes_file.empty()) {
    context_.findings.add(
        Severity::warning, "no_class_names", {},
        "no XML file and no labelmap.txt or class_names.txt names a class. Pass a "
        "list of the classes with --classes");
  }
  return classes;
}

}  // namespace shard
