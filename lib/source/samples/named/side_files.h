// SideFiles: what the lists, COCO files and class names inside the sources say about the samples.
#pragma once

#include "formats/table/class_names.h"
#include "source/samples/named/file_roles.h"

namespace shard {

/// A table that a layout or an option names.
struct FoundTable {
  FileRange file;
  std::string name;     ///< Never absolute.
  std::string folder;   ///< Its paths are first tried from there.
  std::string split{};  ///< Of its samples, if it gives them one.
  /// For a list: its paths are from `folder` only. For a COCO file: it describes only that folder.
  bool is_only_for_folder = false;
  bool has_whole_lines = false;  ///< Each line is a name, with any spaces in it.
  bool yields = false;           ///< Its samples that another list names go to that list's split.
};

struct SideFiles {
  std::vector<FoundTable> split_lists;
  std::vector<FoundTable> coco_files;
  /// Pairs of the end of a paired folder's path, and the split of the samples in it.
  std::vector<std::pair<std::string, std::string>> split_folders;
  std::vector<ClassEntry> classes;
};

/// Throws Error.
SideFiles read_side_files(const SourceContext& context, const SourceOptions& options,
                          const FileRoles& roles);

// The parts of read_side_files(), for each layout.
void read_yolo_files(const SourceContext& context, const SourceOptions& options,
                     const FileRoles& roles, SideFiles& found);
void choose_coco_files(const SourceContext& context, const SourceOptions& options,
                       const FileRoles& roles, SideFiles& found);
void read_voc_files(const SourceContext& context, const SourceOptions& options,
                    const FileRoles& roles, SideFiles& found);
/// The classes of the side files that `is_list` accepts, if any. Throws Error if they disagree.
std::vector<ClassEntry> read_class_lists(const SourceContext& context, const FileRoles& roles,
                                         bool (*is_list)(const Entry&));
/// For a list that has one name on each line.
FoundTable open_name_list(const SourceContext& context, const Entry& entry, std::string split);
FoundTable open_side_file(const SourceContext& context, const Entry& entry, std::string split = {});

}  // namespace shard
