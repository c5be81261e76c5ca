// Tells split folders from class folders by their names and by the folders beside them.
#include "jobs/check/loose/folder_layout.h"

#include <algorithm>
#include <array>

#include "dataset/split_names.h"
#include "formats/common/text.h"

namespace shard {
namespace {

bool is_label_folder(std::string_view name) {
  return is_one_of(ascii_lower(name), std::array{"labels", "annotations"});
}

}  // namespace

bool is_file_type_folder(std::string_view name) {
  return is_label_folder(name) || is_one_of(ascii_lower(name), std::array{"images", "jpegimages"});
}

bool is_in_label_folder(std::string_view path) {
  return std::ranges::any_of(Path(path).parent_path(),
                             [](const Path& folder) { return is_label_folder(folder.native()); });
}

FolderLayout::FolderLayout(const Sources& sources) {
  for (const Source& source : sources) {
    const std::string name = (source.root() / "").parent_path().filename();
    const bool is_split =
        is_split_name(name) || (sources.size() > 1 && split_mentioned_in(name) != SplitKind::none);
    source_splits_.push_back(is_split ? std::optional(name) : std::nullopt);
  }
}

void FolderLayout::add_folder(const Entry& folder) {
  const std::string_view name = base_name(folder.name);
  if (is_file_type_folder(name)) return;
  Siblings& siblings = by_parent_[{folder.source, Path(folder.name).parent_path()}];
  ++siblings.all;
  siblings.splits += split_mentioned_in(name) != SplitKind::none ? 1U : 0U;
}

FolderLabels FolderLayout::labels_of(std::uint32_t source, const std::string& file) const {
  FolderLabels labels{split_of(source)};
  Path parent;
  for (const Path& folder : Path(file).parent_path()) {
    if (!labels.split && is_split(source, parent, folder.native())) {
      labels = {folder};
    } else if (labels.class_name.empty() && !is_file_type_folder(folder.native())) {
      labels.class_name = folder;
    }
    parent /= folder;
  }
  return labels;
}

bool FolderLayout::is_split(std::uint32_t source, const Path& parent, std::string_view name) const {
  const auto found = by_parent_.find({source, parent});
  if (found == by_parent_.end()) return is_split_name(name);  // a walk lists only the top folders
  return split_mentioned_in(name) != SplitKind::none && found->second.are_splits();
}

bool FolderLayout::has_splits(std::uint32_t source) const {
  return std::any_of(by_parent_.lower_bound({source, ""}), by_parent_.lower_bound({source + 1, ""}),
                     [](const auto& parent) { return parent.second.are_splits(); });
}

}  // namespace shard
