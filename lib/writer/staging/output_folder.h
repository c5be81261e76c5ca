#pragma once

#include <set>

#include "writer/staging/staging_dir.h"
#include "writer/staging/writer_lock.h"

namespace shard {

/// What an output folder may hold already.
struct OverwritePolicy {
  bool anything = false;
  bool own_work = false;  ///< A dataset of ours, finished or not.
};

/// Throws Error if the output is or contains the source.
void require_apart(const Path& folder, const Path& source);

/// Throws Error unless a dataset may be written to `folder`. Changes nothing.
void require_usable_output(const Path& folder, const std::vector<Path>& sources,
                           OverwritePolicy policy);

/// The files in a folder that belong to a dataset which we wrote.
std::set<std::string> find_own_files(const Path& folder);

/// What lies at the top of an output folder and is not ours, and so is never touched.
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

/// The sole right to write a dataset into a folder. Whatever the folder holds stays until the work
/// is published. Destruction keeps work that has a plan, so that it can be resumed. Other work is
/// removed, and so is the folder if this object made it.
class OutputFolder {
 public:
  /// Locks the folder and completes an interrupted publication. Throws Error.
  OutputFolder(const Path& folder, OverwritePolicy policy);
  OutputFolder(const OutputFolder&) = delete;
  OutputFolder& operator=(const OutputFolder&) = delete;
  ~OutputFolder() { leave(); }

  [[nodiscard]] const StagingDir& work() const { return work_; }
  /// Whether destruction will keep the work.
  [[nodiscard]] bool is_resumable() const;
  /// The work is not worth resuming, though it has a plan.
  void give_up() { given_up_ = true; }

 private:
  void leave() noexcept;

  StagingDir work_;
  bool made_folder_ = false;
  bool made_hidden_folder_ = false;
  bool given_up_ = false;
  WriterLock lock_;
};

}  // namespace shard
