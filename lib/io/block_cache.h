// BlockCache: keeps blocks of remote files on a local disk, for any number of processes at once.
#pragma once

#include <set>

#include "io/file.h"

namespace shard {

/// There is no shared memory and no count file. A block appears by rename, an open block survives
/// its eviction, and the only lock ends with its holder. Blocks are not verified here: whoever
/// finds damage calls ReadableFile::forget(). A cache that cannot be written only stops growing.
/// Thread-safe.
class BlockCache : public std::enable_shared_from_this<BlockCache> {
 public:
  static constexpr std::size_t block_bytes = 8 << 20;

  /// Names one content of one file.
  static std::uint64_t tag_of(const Path& path, std::uint64_t size, std::uint32_t crc);

  /// When the cache is full, it evicts only blocks whose tags are not in `own_tags`. An epoch reads
  /// each block once, so evicting the least recently used would evict each before its next use.
  /// With 0, `max_bytes` is half of the disk. Throws Error if the folder cannot be made.
  BlockCache(const Path& folder, std::uint64_t max_bytes, std::set<std::uint64_t> own_tags);

  /// Returns a file that reads `remote` through the cache.
  std::unique_ptr<ReadableFile> wrap(std::unique_ptr<ReadableFile> remote, std::uint64_t tag);

 private:
  class CachedFile;

  /// Returns whether there is room for `bytes` more in the group. Needs the group's lock.
  [[nodiscard]] bool make_room(const Path& group, std::uint64_t bytes) const;

  Path folder_;
  std::uint64_t max_group_bytes_ = 0;
  std::set<std::uint64_t> own_tags_;
};

}  // namespace shard
