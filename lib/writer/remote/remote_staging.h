// RemoteStaging: `.shardpack/work` of a dataset in a store, and the local folder that mirrors it.
//
// The pipeline works in the local folder, and each folder that it commits becomes one object.
// Shards never touch the local disk. Each is uploaded in parts under its final name, and that
// upload stays pending, and so invisible, until the dataset is published.
#pragma once

#include <set>

#include "writer/remote/folder_object.h"
#include "writer/remote/lease.h"

namespace shard {

/// The objects in `.shardpack/work`. Shards' folders are below `shards/`.
inline constexpr std::string_view plan_object = "plan";
inline constexpr std::string_view journal_object = "journal";

/// Thread-safe. Calls throw Error.
class RemoteStaging {
 public:
  /// Without the lease, only shards may be added.
  RemoteStaging(const Url& dataset, bool takes_lease);
  RemoteStaging(const RemoteStaging&) = delete;
  RemoteStaging& operator=(const RemoteStaging&) = delete;
  ~RemoteStaging();

  [[nodiscard]] const Url& dataset() const { return dataset_; }
  [[nodiscard]] WritableStore& store() const { return store_; }
  /// Stands for the dataset's folder.
  [[nodiscard]] const Path& local_folder() const { return local_folder_; }
  [[nodiscard]] bool has_lease() const { return lease_.has_value(); }
  [[nodiscard]] Lease& lease() { return lease_.value(); }
  [[nodiscard]] Url object(std::string_view name) const { return work_.child(name); }

  [[nodiscard]] bool has(std::string_view name) const;
  void save(const Path& folder, std::string_view name);
  /// As download_folder().
  bool fetch(std::string_view name, const Path& folder) const {
    return download_folder(object(name), folder);
  }

  /// For a file of the dataset, by its name there.
  std::unique_ptr<ObjectWriter> make_writer(std::string_view name, std::uint64_t expected_bytes,
                                            std::size_t header_bytes = 0);
  /// Whether an upload can still be completed.
  bool is_pending(const Upload& upload);
  void complete(const Upload& upload);

  /// Needs the lease. Aborts all pending uploads, and removes all objects of the work.
  void clear();

 private:
  [[nodiscard]] Url note_of(const Upload& upload) const;
  /// Records an upload in the store, since not every store can list them.
  void note(const Upload& upload);
  /// A part of a plan may run on after another run has finished the job, and must leave nothing.
  void require_planned(const std::function<void()>& undo) const;

  Url dataset_;
  Url work_;
  WritableStore& store_;
  std::optional<Lease> lease_;
  Path local_folder_;
  File local_lock_;

  std::mutex mutex_;
  std::set<std::string> begun_;      ///< The IDs of the uploads that this object has begun.
  std::set<std::string> completed_;  ///< The keys of the notes of uploads that need no abort.
};

/// A staged shard in a store is a small file that describes its upload.
void save_upload(const Path& path, const Upload& upload);
Upload load_upload(const Path& path);

}  // namespace shard
