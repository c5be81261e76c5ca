// OutputFolder: the lock on the folder that a dataset is written to, and what may be there already.
#pragma once

#include <set>

#include "writer/staging/staging_dir.h"
#include "writer/staging/writer_lock.h"

namespace shard {

/// What an output folder may hold already.
struct OverwritePolicy {
  bool anything = false;
  bool own_dataset = false;  ///< A dataset of ours, finished or not.
};

/// Throws Error if the output is or contains the source.
void require_separate(const Path& folder, const Path& source);

/// Throws Error unless a dataset may be written to `folder`. Changes nothing.
void require_usable_output(const Path& folder, const std::vector<Path>& sources,
                           OverwritePolicy policy);

/// The files in a folder that belong to a dataset which we wrote.
std::set<std::string> find_own_files(const Path& folder);

/// The files at the top of an output folder that are not ours. They are never touched.
class ForeignFiles {
 public:
  explicit ForeignFiles(Path folder);

  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  /// Throws Error if one has this name.
  void require_free(std::string_view name) const;

 private:
  Path folder_;
  std::vector<std::string> names_;
};

/// Holds the exclusive lock. The folder's files stay until the new dataset is published.
/// Destruction keeps a staging directory that has a plan, for resuming. Otherwise it removes the
/// staging directory, and the output folder too if this object created it.
class OutputFolder {
 public:
  /// Locks the folder and completes an interrupted publication. Throws Error.
  OutputFolder(const Path& folder, OverwritePolicy policy);
  OutputFolder(const OutputFolder&) = delete;
  OutputFolder& operator=(const OutputFolder&) = delete;
  ~OutputFolder() { clean_up(); }

  [[nodiscard]] const StagingDir& staging() const { return staging_; }
  /// False in a store that ignores conditional writes, where a second writer may go unnoticed.
  [[nodiscard]] bool is_exclusive() const;
  /// Whether destruction will keep the staging directory.
  [[nodiscard]] bool is_resumable() const;
  /// Makes destruction remove the staging directory even if it has a plan.
  void abandon() { is_abandoned_ = true; }

 private:
  /// Takes over a hidden folder that belongs to no dataset and no work.
  void discard_leftovers();
  void clean_up() noexcept;

  StagingDir staging_;
  bool made_folder_ = false;
  bool made_hidden_folder_ = false;
  bool is_abandoned_ = false;
  WriterLock lock_;
};

}  // namespace shard
