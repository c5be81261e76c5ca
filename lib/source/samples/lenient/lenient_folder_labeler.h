// LenientFolderLabeler: derives a loose file's split and class from its folders, for check.
#pragma once

#include <map>

#include "dataset/split_names.h"
#include "formats/common/text.h"
#include "source/files/entry.h"
#include "source/files/sources.h"

namespace shard {

/// Such as `images`, `labels` or `JPEGImages`: a folder that names a type of file, not a class.
inline bool is_file_type_folder(std::string_view name) {
  return is_one_of(ascii_lower(name), std::array{"images", "jpegimages", "labels", "annotations"});
}

struct FolderLabels {
  std::optional<std::string> split;
  std::string class_name;
};

/// `train` is a split beside `val`, and a class beside `bus` and `car`.
class LenientFolderLabeler {
 public:
  /// `sources` must outlive this object.
  explicit LenientFolderLabeler(const Sources& sources) : sources_(&sources) {}

  void add_folder(const Entry& folder) {
    const std::string_view name = base_name(folder.name);
    if (is_file_type_folder(name)) return;
    Siblings& siblings = by_parent_[{folder.source, Path(folder.name).parent_path()}];
    ++siblings.all;
    siblings.splits += split_mentioned_in(name) != SplitKind::none ? 1U : 0U;
  }
  /// Call after the last add_folder(). Thread-safe.
  [[nodiscard]] FolderLabels labels_of(const Entry& file) const {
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

 private:
  struct Siblings {
    std::uint64_t all = 0;
    std::uint64_t splits = 0;
  };

  [[nodiscard]] bool is_split(std::uint32_t source, const Path& parent,
                              std::string_view name) const {
    const auto found = by_parent_.find({source, parent});
    if (found == by_parent_.end()) return is_split_name(name);  // a walk lists only the top folders
    const auto [all, splits] = found->second;
    return split_mentioned_in(name) != SplitKind::none &&
           (2 * splits > all || (splits > 1 && 2 * splits == all));
  }

  const Sources* sources_;
  std::map<std::pair<std::uint32_t, std::string>, Siblings> by_parent_;
};

}  // namespace shard
