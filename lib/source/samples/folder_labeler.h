// FolderLabeler: takes a sample's split and class from its first folders, and applies --val.
#pragma once

#include "base/finding_log.h"
#include "formats/manifest/manifest.h"
#include "source/samples/class_list.h"
#include "source/samples/planned_sample.h"

namespace shard {

/// Whether --val, with this fraction, holds the sample out.
bool is_drawn_for_val(double share, std::string_view stem);

/// A hidden folder, such as `.cache`, is a class only if it contains images, audio or video.
bool is_hidden_folder(std::string_view name);

class FolderLabeler {
 public:
  static constexpr std::size_t max_splits = 255;
  struct Options {
    bool labels_from_dirs = false;
    bool splits_from_dirs = false;
    std::string split;  ///< Of all samples, unless the folders name the splits.
    double val_share = 0;
  };

  /// `classes` must outlive the labeler.
  FolderLabeler(const Options& options, ClassList& classes);

  /// A class counts even if it is empty, so that splits packed separately get the same labels.
  void add_folder(std::string_view path);
  /// Sets the split and the class, or returns why it cannot. Throws Error for a folder that cannot
  /// name a split.
  std::optional<Skip> assign(Candidate& candidate);
  /// Puts the candidate in the split that a table names, or in `val` if --val draws it. `name` must
  /// be valid. Throws Error.
  void assign_split(Candidate& candidate, std::string_view name);
  /// The same for a split that a layout gives, after require_usable_split().
  void assign_layout_split(Candidate& candidate, std::string_view name);
  /// Throws Error if --val would draw from this split of a layout or a list, or would add to it.
  void require_usable_split(std::string_view name) const;

  /// Throws Error if the class folders look like splits.
  void check_classes(const std::vector<std::string>& names, const std::string& classes_file,
                     FindingLog& findings) const;

  /// Candidate::split is an index into this list.
  [[nodiscard]] const std::vector<std::string>& splits() const { return splits_; }
  /// The first hidden folder whose files were skipped instead of becoming a class, or empty.
  [[nodiscard]] const std::string& skipped_hidden_folder() const { return skipped_hidden_folder_; }

 private:
  std::uint8_t split_number(std::string_view name);
  [[nodiscard]] std::string_view hold_out(std::string_view split, std::string_view stem) const;

  Options options_;
  ClassList& classes_;
  std::vector<std::string> splits_;
  std::string skipped_hidden_folder_;
};

}  // namespace shard
