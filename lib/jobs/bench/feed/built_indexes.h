// BuiltIndexes: the indexes that a scan has made for shards that have none stored.
#pragma once

#include "formats/index/builder.h"
#include "reader/scan/shard_parser.h"

namespace shard {

/// Adds a scanned sample to an index. The scan must compute checksums.
void add_to_index(IndexBuilder& builder, const ScannedSample& sample);

/// Thread-safe. Every call may throw Error.
class BuiltIndexes {
 public:
  /// Indexes that do not fit in `max_memory_bytes` go to an unnamed file in $TMPDIR.
  explicit BuiltIndexes(std::uint64_t max_memory_bytes) : max_memory_bytes_(max_memory_bytes) {}

  void add(std::size_t shard, const Index& index);
  [[nodiscard]] std::optional<Index> find(std::size_t shard) const;
  [[nodiscard]] std::uint64_t memory_bytes() const;

 private:
  struct KeptIndex {
    std::string encoded;  ///< Empty if it is in the file.
    std::uint64_t offset = 0;
    std::size_t bytes = 0;
  };

  std::uint64_t max_memory_bytes_;
  mutable std::mutex mutex_;
  std::map<std::size_t, KeptIndex> indexes_;
  std::uint64_t memory_bytes_ = 0;
  std::optional<File> file_;
  std::uint64_t file_bytes_ = 0;
};

}  // namespace shard
