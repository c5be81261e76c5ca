#pragma once

#include <mutex>

#include "reader/locate/locate.h"

namespace shard {

/// A published dataset's shards and their indexes. Thread-safe. Every call may throw Error.
class Catalog {
 public:
  struct Position {
    std::size_t shard = 0;
    std::size_t number = 0;  ///< In that shard.
  };

  explicit Catalog(const Path& folder);
  /// Of one split. An empty name stands for the only one.
  Catalog(const Path& folder, std::string_view split);

  [[nodiscard]] const Path& folder() const { return folder_; }
  [[nodiscard]] const Manifest& manifest() const { return *manifest_; }
  [[nodiscard]] ShardFile shard(std::size_t number) const;

  /// Samples are numbered from 0, through all shards in their order.
  [[nodiscard]] std::uint64_t samples() const { return ends_.empty() ? 0 : ends_.back(); }
  [[nodiscard]] Position locate(std::uint64_t sample) const;

  /// Loaded once for all who hold it at a time. A lost one is made anew from its shard.
  [[nodiscard]] std::shared_ptr<const Index> index(std::size_t shard) const;
  /// The same, but it stays in memory: access by number is seldom in order.
  [[nodiscard]] const Index& kept_index(std::size_t shard) const;

 private:
  struct Shelf {
    std::mutex mutex;
    std::weak_ptr<const Index> lent;
    std::shared_ptr<const Index> kept;
  };

  Catalog(Path folder, Manifest manifest);

  Path folder_;
  std::shared_ptr<const Manifest> manifest_;
  std::vector<std::uint64_t> ends_;
  mutable std::vector<Shelf> shelves_;
};

/// Throws Error if its file is gone.
void require_present(const ShardFile& shard);

/// For a member whose bytes are not those of its index, or are not all there.
Error wrong_member(Location where, std::string_view field, bool is_complete);

}  // namespace shard
