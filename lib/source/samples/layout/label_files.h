// LabelFiles: the tables, COCO files, class lists and split lists found among the samples.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/finding_log.h"
#include "source/samples/grouper.h"
#include "source/samples/layout/folder_tree.h"
#include "source/samples/layout/layout_options.h"
#include "source/samples/layout/table_trial.h"

namespace shard {

/// Finds them by name, and reads one only before suggesting it. Sees the samples in order of name.
/// Its memory is bounded.
class LabelFiles {
 public:
  /// `context` must outlive this object.
  explicit LabelFiles(const SourceContext& context) : context_(context) {}

  void add(const FileGroup& group, bool has_media);
  /// Call it once, after the last add(). With `has_unpaired_files`, a file for each image is
  /// expected, and is no table.
  void finish(const FolderTree& folders, const LayoutOptions& given, bool has_unpaired_files);

  /// Whether a list such as `val.txt` divides samples that would all go to one split.
  [[nodiscard]] bool has_split_list() const { return split_list_.has_value(); }
  /// Whether any file seems to describe the samples, other than a list of classes.
  [[nodiscard]] bool has_tables() const;
  /// The option for the tables, if it is clear which to take and they cover all of `splits`.
  [[nodiscard]] std::optional<Suggestion> suggest_tables(const std::vector<Subfolder>& splits,
                                                         const LayoutOptions& given) const;
  /// The option for the list of classes, if there is just one and it has all of `folders`.
  [[nodiscard]] std::optional<Suggestion> suggest_classes(
      const std::vector<std::string>& folders) const;

  void warn(const LayoutOptions& given, FindingLog& findings) const;

 private:
  enum class LabelRole : std::uint8_t { classes, coco, table, other };
  struct LabelFile {
    GroupedFile file;
    LabelRole role = LabelRole::other;
    SplitKind split = SplitKind::none;  ///< The split that its name or folder mentions.
  };
  struct FieldFiles {
    std::uint64_t count = 0;
    bool is_paired = false;            ///< Some file of this field belongs to an image.
    std::vector<GroupedFile> named{};  ///< The first few with names like `labels` or `val`.
    std::vector<GroupedFile> others{};
  };

  static LabelFile classify(const GroupedFile& file);
  [[nodiscard]] std::optional<TableMatch> try_tables(const std::vector<Entry>& tables) const;
  [[nodiscard]] std::optional<TableMatch> try_table(const Entry& table) const {
    return try_tables({table});
  }
  [[nodiscard]] bool is_settings(const GroupedFile& file) const;
  [[nodiscard]] bool has_coco_lists(const GroupedFile& file) const;
  /// Finds the COCO files that cannot be recognised by their names.
  void find_coco_files();
  void find_split_list(const LayoutOptions& given);
  [[nodiscard]] std::string split_list_advice() const;
  [[nodiscard]] std::string unused_file_message(const LabelFile& first, std::ptrdiff_t count) const;
  [[nodiscard]] std::string typed(const LabelFile& label_file) const;

  const SourceContext& context_;
  TableTrial media_trial_;
  TableTrial other_trial_;
  bool is_media_ = false;
  std::map<std::string, FieldFiles, std::less<>> by_field_;
  std::vector<LabelFile> files_;
  std::optional<LabelFile> split_list_;
};

}  // namespace shard
