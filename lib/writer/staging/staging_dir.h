// The work folder, in which a dataset takes shape. docs/format.md lists what it holds.
#pragma once

#include "dataset/dataset_files.h"

namespace shard {

/// Every change here is whole or not at all, so several processes may share it, and die at any
/// time. Thread-safe. Calls throw Error.
class StagingDir {
 public:
  explicit StagingDir(Path dataset) : dataset_(std::move(dataset)), path_(work_folder(dataset_)) {}

  [[nodiscard]] const Path& dataset() const { return dataset_; }
  [[nodiscard]] const Path& path() const { return path_; }
  [[nodiscard]] Path drafts() const { return path_ / "drafts"; }
  [[nodiscard]] Path shards() const { return path_ / "shards"; }
  /// It exists once the shard is whole and durable.
  [[nodiscard]] Path folder_of(std::string_view shard) const;
  /// The folder of the latest plan, if there is any.
  [[nodiscard]] std::optional<Path> plan_folder() const;

  /// For a sole writer: makes the folders, and removes what dead writers left half done.
  void prepare() const;
  /// For a sole writer: forgets the plan and all that was done for it.
  void start_afresh() const;

  /// A mark tells later writers, durably, how far the work has come.
  void mark(std::string_view name) const;
  [[nodiscard]] bool is_marked(std::string_view name) const;
  /// From here on the staged shards change, so they can no longer be told from damaged ones.
  void seal() const;
  [[nodiscard]] bool is_sealed() const { return is_marked("sealed"); }

  /// Takes a file or folder away at a stroke, and then deletes it as far as possible.
  void discard(const Path& path) const;
  /// Deletes what discard() could not, as far as possible.
  void empty_trash() const;

 private:
  Path dataset_;
  Path path_;
};

/// A folder that gets its real name only when it is complete. Until then, destruction removes it.
class DraftFolder {
 public:
  /// Throws Error if the work folder is gone, and never makes it anew.
  DraftFolder(const StagingDir& work, std::string_view subject);
  DraftFolder(const DraftFolder&) = delete;
  DraftFolder& operator=(const DraftFolder&) = delete;
  ~DraftFolder();

  [[nodiscard]] const Path& path() const { return path_; }
  /// The subject that a name in StagingDir::drafts() was made for.
  static std::string_view subject_of(std::string_view name);

  /// Its files must be synced. Returns false if another writer's folder took `place` first.
  bool commit(const Path& place);
  /// Makes it the latest plan, durably, and returns its new path.
  Path commit_as_plan();

 private:
  const StagingDir& work_;
  Path path_;
  bool committed_ = false;
};

}  // namespace shard
