// Catalog: the shards of a dataset or of a list, and their indexes, which are loaded on demand.
#pragma once

#include <mutex>

#include "reader/locate/locate.h"
#include "reader/sample_subset.h"

namespace shard {

/// An edit or an overwrite has replaced what an open reader needs. Nothing is damaged.
class DatasetChangedError : public Error {
 public:
  explicit DatasetChangedError(const Path& folder)
      : Error(ErrorKind::data, {.path = folder},
              "the dataset has changed since it was opened. Open the dataset again") {}
};

/// Thread-safe. Every call may throw Error.
class Catalog {
 public:
  struct SamplePosition {
    std::size_t shard = 0;
    std::size_t number = 0;  ///< In the shard's index.
  };

  /// Shards that need not share a folder or have a stored index. Both calls take a position in the
  /// catalog's manifest, and must be thread-safe.
  struct ShardList {
    std::function<ShardFile(std::size_t)> shard;
    std::function<Index(std::size_t)> index;
  };

  /// With a `split`, only its shards. An empty name stands for the dataset's only split.
  explicit Catalog(const Path& folder, std::optional<std::string_view> split = {},
                   FileOpener opener = open_file);
  /// Stands for `list`, which `manifest` describes. Such a catalog notices no edits, and `name`
  /// only appears in messages.
  Catalog(Path name, Manifest manifest, ShardList list);
  /// Only some samples of `whole`, with a subset for each of its shards.
  Catalog(const Catalog& whole, std::vector<SampleSubset> subsets);

  [[nodiscard]] const Path& folder() const { return folder_; }
  [[nodiscard]] const Manifest& manifest() const { return *manifest_; }
  [[nodiscard]] ShardFile shard(std::size_t number) const;
  [[nodiscard]] bool is_remote() const { return is_url(shard_folder(folder_, *manifest_)); }

  /// Samples are numbered from 0, through all shards in their order.
  [[nodiscard]] std::uint64_t samples() const { return ends_.empty() ? 0 : ends_.back(); }
  [[nodiscard]] std::uint64_t samples_in(std::size_t shard) const {
    return ends_[shard] - (shard == 0 ? 0 : ends_[shard - 1]);
  }
  [[nodiscard]] SamplePosition locate(std::uint64_t sample) const;

  /// Empty if the catalog has all samples.
  [[nodiscard]] const std::vector<SampleSubset>& subsets() const { return subsets_; }
  /// The index's number for the sample at `position`, which is below samples_in().
  [[nodiscard]] std::size_t number_in_index(std::size_t shard, std::uint64_t position) const {
    return subsets_.empty() ? position : subsets_[shard].at(position);
  }
  /// Whether the catalog has the sample with that number in the index.
  [[nodiscard]] bool has(std::size_t shard, std::size_t number) const {
    return subsets_.empty() || subsets_[shard].contains(number);
  }
  /// Whether it shares a sample with another catalog of the same split.
  [[nodiscard]] bool overlaps(const Catalog& other) const;
  /// With the catalog's own sample counts.
  [[nodiscard]] DatasetInfo describe() const;
  /// A hash of the samples and their order, but not of the folder. Loader states store it.
  [[nodiscard]] std::uint64_t identity(std::uint64_t seed = 0) const;

  /// Shared by all who hold it at the same time. A missing index is rebuilt from its shard.
  /// With `keeps`, the index stays in memory, for random access.
  [[nodiscard]] std::shared_ptr<const Index> index(std::size_t shard, bool keeps = false) const;

  /// Whether the folder holds other shards or classes than it did, in the catalog's split.
  [[nodiscard]] bool has_changed() const;
  /// Call this when a shard cannot be read. Throws DatasetChangedError if that is because the
  /// dataset does not list it any more.
  void require_unchanged(std::size_t shard) const;

 private:
  /// What the folder's manifest says by now: no shards, if a writer has removed it.
  [[nodiscard]] std::shared_ptr<const Manifest> latest_manifest() const;

  struct IndexSlot {
    std::mutex mutex;
    std::weak_ptr<const Index> shared;
    std::shared_ptr<const Index> kept;
  };

  Path folder_;
  FileOpener opener_;
  std::optional<ShardList> list_;
  std::shared_ptr<const Manifest> manifest_;
  std::vector<SampleSubset> subsets_;
  std::vector<std::uint64_t> ends_;
  mutable std::vector<IndexSlot> indexes_;

  bool is_one_split_ = false;
  mutable std::mutex latest_mutex_;
  mutable std::shared_ptr<const Manifest> latest_;
  mutable FileStamp latest_stamp_;
};

/// Both throw an Error of the kind `data` if the shard's file is missing.
FileStamp require_present(const ShardFile& shard);
std::unique_ptr<ReadableFile> open_present(const ShardFile& shard);

}  // namespace shard
