// StagingDir: `.shardpack/work`, where a dataset is built before it is published.
#pragma once

#include "dataset/dataset_files.h"

namespace shard {

class RemoteStaging;

/// Every change is atomic, so several processes may share the directory and die at any
/// time. Thread-safe. Calls throw Error.
class StagingDir {
 public:
  explicit StagingDir(const Path& dataset)
      : dataset_(accept_path(dataset)), local_dataset_(dataset_), path_(staging_path(dataset_)) {}

  /// A dataset in a store needs this before any call that writes. path() is then a local folder,
  /// which gets the plan and the journal that the store has.
  void connect(bool takes_lease);
  /// Null for a local dataset.
  [[nodiscard]] RemoteStaging* remote() const { return remote_.get(); }
  /// Brings those of the shards' folders here that are only in the store.
  void fetch_shards(std::span<const std::string> shards) const;

  [[nodiscard]] const Path& dataset() const { return dataset_; }
  [[nodiscard]] const Path& path() const { return path_; }
  [[nodiscard]] Path drafts() const { return path_ / "drafts"; }
  [[nodiscard]] Path shards() const { return path_ / "shards"; }
  /// A shard's folder, which exists once the shard is complete and durable.
  [[nodiscard]] Path folder_of(std::string_view shard) const;
  /// The folder of the latest plan, if there is any.
  [[nodiscard]] std::optional<Path> plan_folder() const;

  /// Needs the exclusive lock: makes the folders, and removes what dead writers left half done.
  void prepare() const;
  /// Needs the exclusive lock: discards the plan and its shards.
  void reset() const;

  /// A mark is a durable empty file that tells later writers which steps are done.
  void mark(std::string_view name) const;
  [[nodiscard]] bool is_marked(std::string_view name) const;
  /// Marks the start of rebalancing, after which staged shards no longer match their receipts.
  void seal() const;
  [[nodiscard]] bool is_sealed() const;

  /// Renames a file or folder away atomically, and then deletes it as far as possible.
  void discard(const Path& path) const;
  /// Deletes what discard() could not, as far as possible.
  void empty_trash() const;

 private:
  void discard_here(const Path& path) const;

  Path dataset_;
  Path local_dataset_;
  Path path_;
  std::shared_ptr<RemoteStaging> remote_;
};

/// A folder that gets its real name only when it is complete. Until then, destruction removes it.
class DraftFolder {
 public:
  /// Throws Error if the staging directory is gone, and never recreates it.
  DraftFolder(const StagingDir& staging, std::string_view subject);
  DraftFolder(const DraftFolder&) = delete;
  DraftFolder& operator=(const DraftFolder&) = delete;
  ~DraftFolder();

  [[nodiscard]] const Path& path() const { return path_; }
  /// The subject that a name in StagingDir::drafts() was made for.
  static std::string_view subject_of(std::string_view name);

  /// Its files must be synced. Returns false if another writer's folder took `destination` first.
  bool commit(const Path& destination);
  /// Makes it the latest plan, durably, and returns its new path.
  Path commit_as_plan();

 private:
  const StagingDir& staging_;
  Path path_;
  bool committed_ = false;
};

}  // namespace shard
