// Recognises common folder layouts: parallel trees, wrappers, splits, classes and tables.
#include "source/samples/layout_advisor.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/wording.h"
#include "dataset/split_names.h"
#include "formats/common/text.h"
#include "formats/media/kind.h"
#include "source/files/file_names.h"
#include "source/samples/planned_sample.h"

namespace shard {
namespace {

constexpr std::size_t max_noted = 32;
constexpr std::size_t levels = 2;

constexpr auto media_trees = std::to_array<std::string_view>(
    {"images", "image", "imgs", "img", "jpegimages", "audio", "wavs"});
constexpr auto companion_trees =
    std::to_array<std::string_view>({"labels", "label", "masks", "mask", "annotations", "captions",
                                     "texts", "segmentationclass", "depth"});

bool is_word(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) {
    return c == '_' || (is_ascii_alnum(c) && !is_ascii_digit(c));
  });
}

}  // namespace

void LayoutAdvisor::add(const FileGroup& group) {
  const bool has_media = std::ranges::any_of(group.files, is_media_field, &GroupedFile::field);
  has_label_files_ =
      has_label_files_ || std::ranges::count(group.files, label_field, &GroupedFile::field) > 0;
  FolderStats* folder = &top_;
  std::string_view rest = group.stem;
  for (std::size_t level = 0; folder != nullptr; ++level) {
    ++folder->samples;
    folder->with_media += has_media ? 1 : 0;
    const std::size_t slash = rest.find('/');
    if (level == levels || slash == std::string_view::npos) break;
    auto below = folder->below.find(rest.substr(0, slash));
    if (below == folder->below.end() && folder->below.size() < max_noted)
      below = folder->below.emplace(rest.substr(0, slash), FolderStats()).first;
    folder = below == folder->below.end() ? nullptr : &below->second;
    rest.remove_prefix(slash + 1);
  }
  if (group.files.size() > 1) return;
  note_suffix(group);
  note_lone_file(group.files[0]);
}

void LayoutAdvisor::note_suffix(const FileGroup& group) {
  const std::string_view name = base_name(group.stem);
  const std::size_t dot = name.rfind('.');
  if (dot == std::string_view::npos || dot == 0 || !is_word(name.substr(dot + 1)) ||
      is_media_field(ascii_lower(name.substr(dot + 1))))
    return;
  const std::optional<std::string> compound =
      as_field(std::string(name.substr(dot + 1)) + '.' + group.files[0].field);
  if (compound && (compounds_.size() < max_noted || compounds_.contains(*compound)))
    ++compounds_[*compound];
}

void LayoutAdvisor::note_lone_file(const GroupedFile& file) {
  const bool may_be_table =
      is_one_of(file.field, std::array{"csv", "tsv", "jsonl", "json", "txt", "names"});
  const auto depth = std::ranges::count(file.path, '/');
  const bool is_near_top = depth == 0 || (depth == 1 && file.field != "txt");
  if (may_be_table && is_near_top && file.range.is_loose() && lone_files_.size() < max_noted)
    lone_files_.push_back(file);
}

std::optional<Suggestion> LayoutAdvisor::suggest_trees(const FolderStats& folder,
                                                       const std::string& path) const {
  const auto media = std::ranges::find_if(folder.below, [](const auto& tree) {
    return is_one_of(ascii_lower(tree.first), media_trees);
  });
  if (media == folder.below.end() || sources_.size() > 1) return std::nullopt;
  const auto typed = [&](const std::string& name) {
    return shell_word(sources_[0].locate(path + name).native());
  };
  std::string trees;
  std::string fields;
  for (const auto& [name, tree] : folder.below) {
    if (!is_one_of(ascii_lower(name), companion_trees) || 2 * tree.samples < media->second.samples)
      continue;
    trees += ' ' + typed(name);
    if (tree.with_media > 0)
      fields += fmt::format(" --field {}={}", typed(name),
                            ascii_lower(name) == "depth" ? "depth" : "mask");
  }
  if (trees.empty()) return std::nullopt;
  if (sources_[0].archive)
    return Suggestion{"",
                      "its folders look like parallel trees, which pair only as sources of their "
                      "own; extract it"};
  return Suggestion{
      typed(media->first) + trees + fields,
      "as the sources, in place of the folder above them: they look like parallel trees"};
}

std::vector<Suggestion> LayoutAdvisor::suggest_pairings() const {
  std::vector<Suggestion> suggestions;
  std::optional<Suggestion> trees = suggest_trees(top_, "");
  for (auto folder = top_.below.begin(); !trees && folder != top_.below.end(); ++folder) {
    trees = suggest_trees(folder->second, folder->first + '/');
  }
  if (trees) suggestions.push_back(*trees);

  std::vector<std::string> common;
  for (const auto& [compound, count] : compounds_) {
    if (count < top_.samples && 8 * count >= top_.samples && (count > 1 || top_.samples <= 3))
      common.push_back(compound);
  }
  if (!common.empty()) {
    suggestions.push_back({"--compound " + joined(common, ","),
                           "names with such endings look like companions of other files"});
  }
  return suggestions;
}

void LayoutAdvisor::suggest_tables(std::vector<Suggestion>& suggestions) const {
  if (lone_files_.size() == max_noted || 2 * lone_files_.size() > top_.samples)
    return;  // then these files are the samples
  for (const Entry& file : lone_files_) {
    const std::string name = ascii_lower(base_name(file.path));
    const auto has = [&](std::string_view word) { return name.find(word) != std::string::npos; };
    const std::string typed = shell_word(sources_[file.source].locate(file.path).native());
    if (name == "classes.txt" || name.ends_with(".names")) {
      suggestions.push_back({"--classes " + typed, "it looks like a list of classes"});
    } else if (name.ends_with(".json") && (has("coco") || has("instances") || has("annotations") ||
                                           has("captions_") || has("keypoints"))) {
      suggestions.push_back({"--coco " + typed, "it looks like a COCO file"});
    } else if (!name.ends_with(".txt") || has("label") || has("caption")) {
      suggestions.push_back({"--table " + typed, "it may be a table of labels or captions"});
    }
  }
}

std::vector<Suggestion> LayoutAdvisor::suggest(const Options& given) const {
  std::vector<Suggestion> suggestions = suggest_pairings();
  const auto is_split = [](const auto& folder) { return is_split_name(folder.first); };
  const auto is_tree = [](const auto& folder) {
    return is_one_of(ascii_lower(folder.first), media_trees);
  };
  const FolderStats* above_classes = &top_;
  if (top_.below.size() == 1 && !is_split(*top_.below.begin()) &&
      top_.below.begin()->second.below.size() > 1 && sources_.size() == 1) {
    const auto& [name, wrapper] = *top_.below.begin();
    suggestions.push_back(sources_[0].archive
                              ? Suggestion{fmt::format("--strip {}", given.strip + 1),
                                           "the folder " + name + " wraps all the others"}
                              : Suggestion{shell_word(sources_[0].locate(name).native()),
                                           "as the source: it wraps all the other folders"});
    above_classes = &wrapper;
  }
  const auto splits =
      static_cast<std::size_t>(std::ranges::count_if(above_classes->below, is_split));
  if (splits > 1 || (splits == 1 && above_classes->below.size() == 1)) {
    if (!given.splits_from_dirs)
      suggestions.push_back({"--splits dirs", "the first folders are named like splits"});
    above_classes = &std::ranges::max_element(above_classes->below, {}, [](const auto& split) {
                       return split.second.below.size();
                     })->second;
  }
  if (!given.has_tables) suggest_tables(suggestions);
  if (!given.labels_from_dirs && !given.has_tables && !has_label_files_ &&
      above_classes->below.size() > 1 && std::ranges::none_of(above_classes->below, is_tree)) {
    suggestions.push_back({"--labels dirs", fmt::format("if folders such as {} are classes",
                                                        above_classes->below.begin()->first)});
  }
  return suggestions;
}

}  // namespace shard
