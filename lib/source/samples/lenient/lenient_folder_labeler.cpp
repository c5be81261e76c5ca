// Tells split folders from class folders by the names of their siblings.
#include "source/samples/lenient/lenient_folder_labeler.h"

#include "dataset/split_names.h"
#include "formats/common/text.h"

namespace shard {

bool is_file_type_folder(std::string_view name) {
  return is_one_of(ascii_lower(name), std::array{"images", "jpegimages", "labels", "annotations"});
}

void LenientFolderLabeler::add_folder(const Entry& folder) {
  const std::string_view name = base_name(folder.name);
  if (is_file_type_folder(name)) return;
  Siblings& siblings = by_parent_[{folder.source, Path(folder.name).parent_path()}];
  ++siblings.all;
  siblings.splits += split_mentioned_in(name) != SplitKind::none ? 1U : 0U;
}

bool LenientFolderLabeler::is_split(std::uint32_t source, const Path& parent,
                                    std::string_view name) const {
  const auto found = by_parent_.find({source, parent});
  if (found == by_parent_.end()) return is_split_name(name);  // a walk lists only the top folders
  const auto [all, splits] = found->second;
  return split_mentioned_in(name) != SplitKind::none &&
         (2 * splits > all || (splits > 1 && 2 * splits == all));
}

FolderLabels LenientFolderLabeler::labels_of(const Entry& file) const {
  FolderLabels labels;
  const std::string own = ((*sources_)[file.source].root() / "").parent_path().filename();
  if (is_split_name(own) || (sources_->size() > 1 && split_mentioned_in(own) != SplitKind::none))
    labels.split = own;
  Path parent;
  for (const Path& folder : Path(file.name).parent_path()) {
    if (!labels.split && is_split(file.source, parent, folder.native())) {
      labels = {folder};
    } else if (labels.class_name.empty() && !is_file_type_folder(folder.native())) {
      labels.class_name = folder;
    }
    parent /= folder;
  }
  return labels;
}

}  // namespace shard
