// ExportFolder: the output of an export, whose links to the shards break when the dataset changes.
#pragma once

#include "reader/catalog.h"

namespace shard {

/// Each link leads through a subfolder of the dataset's exports_folder(), which every edit
/// deletes. Every call may throw Error. Writing different files is thread-safe.
class ExportFolder {
 public:
  /// Changes nothing. `trainer` is as the user types it. `catalog` must outlive this object.
  ExportFolder(const Path& folder, std::string_view trainer, const Catalog& catalog);

  /// Creates the folder, and deletes the files of an earlier export, except that of write_once().
  void begin(FindingLog& findings);
  /// Absolute.
  [[nodiscard]] Path path_of(std::string_view name) const { return folder_ / name; }

  /// Creates missing folders too. The file is deleted by the next export.
  [[nodiscard]] File create(std::string_view name) const;
  void write(std::string_view name, std::string_view content) const;
  /// For a file that the user may edit. Returns false, and writes nothing, if it exists.
  bool write_once(std::string_view name, std::string_view content) const;  // NOLINT(*-nodiscard)
  /// For a file that the trainer reads first, so that a stale export fails at once.
  void write_expiring(std::string_view name, std::string_view content) const;
  void link_shard(std::string_view name, std::size_t shard) const;
  /// Call it last. Throws if the dataset has changed meanwhile.
  void finish() const;

 private:
  void link(std::string_view name, const Path& target) const;

  Path folder_;
  std::string mark_;  ///< The content of the file that shows the folder to be an export.
  const Catalog& catalog_;
  Path guard_;  ///< Empty if the dataset is read-only.
};

}  // namespace shard
