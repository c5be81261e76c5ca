#pragma once

#include "loader/chunk.h"

namespace shard::loading {

/// Single samples, by number or key. Thread-safe. Every call may throw Error.
class Lookup {
 public:
  explicit Lookup(std::shared_ptr<const Catalog> catalog) : catalog_(std::move(catalog)) {}

  /// A piece of that one sample, which is sound.
  [[nodiscard]] Chunk fetch(std::uint64_t number) const;
  /// That sample and some that follow it, all sound. For going through them in order: it keeps one
  /// index, and its place in a compressed shard.
  [[nodiscard]] Chunk fetch_from(std::uint64_t number) const;
  /// The first call reads every index, and keeps 16 bytes for each sample.
  [[nodiscard]] std::optional<std::uint64_t> find(std::string_view key) const;

 private:
  void hash_keys() const;

  std::shared_ptr<const Catalog> catalog_;
  mutable std::mutex mutex_;
  mutable std::size_t open_shard_ = 0;
  mutable std::optional<ChunkReader> reader_;
  mutable std::vector<std::pair<std::uint64_t, std::uint64_t>> numbers_by_hash_;
};

}  // namespace shard::loading
