// LayoutLabeler: gives the samples of a named layout their splits, and gathers its class names.
#pragma once

#include <map>

#include "source/samples/folder_labeler.h"
#include "source/samples/named/side_files.h"

namespace shard {

/// Every call may throw Error.
class LayoutLabeler {
 public:
  /// The arguments must outlive it. With `keeps_splits`, other options or lists give the splits.
  LayoutLabeler(const SourceContext& context, const SourceOptions& options, const FileRoles& roles,
                const SideFiles& side_files, FolderLabeler& labeler, bool keeps_splits);

  /// Returns why the sample must be skipped, if it must.
  std::optional<Skip> label(Candidate& candidate);
  /// Call it after the last label(). Returns the classes that the samples' annotations name.
  std::vector<ClassEntry> finish();

 private:
  void name_split_folders();
  [[nodiscard]] std::string split_of(const Candidate& candidate);
  [[nodiscard]] std::string split_of_sources(const PlannedSample& sample) const;
  void warn_if_merged(const std::string& folder, const std::string& split);
  void add_empty_labels(Candidate& candidate);
  void read_object_names();

  const SourceContext& context_;
  const SourceOptions& options_;
  const FileRoles& roles_;
  const SideFiles& side_files_;
  FolderLabeler& labeler_;
  bool keeps_splits_;
  std::map<std::string, std::string, std::less<>> split_by_folder_;
  std::vector<std::string> split_by_source_;  ///< Empty for a source whose name is no split's.
  std::string only_split_;  ///< For all samples, if no folder and no source names a split.
  std::set<std::string> unnamed_folders_;
  std::uint64_t backgrounds_ = 0;
  std::uint64_t lone_annotations_ = 0;
  std::vector<Entry> unread_xml_;
  std::set<std::string> object_names_;
};

}  // namespace shard
