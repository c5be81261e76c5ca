// ReaderCache: keeps ShardReaders open between calls, so that a compressed shard is decoded once.
#pragma once

#include <mutex>

#include "reader/shard_reader.h"

namespace shard {

/// Thread-safe. All datasets of a process share one cache, as they share its limit on open files.
class ReaderCache {
 public:
  /// Whether other threads may queue for the reader. Not if it is held while the user's code runs.
  enum class Queueing : std::uint8_t { allowed, forbidden };

  /// A forked child starts with an empty cache.
  static ReaderCache& of_process();

  /// Calls `read` with the reader that has the least to decode before `range`, or with a new one.
  /// Drops the reader if `read` throws. `shard` must be listed in a manifest.
  void with_reader(const ShardFile& shard, const Extent& range, Queueing queueing,
                   const std::function<void(ShardReader&)>& read);
  /// Closes the readers of a manifest's shards.
  void close(const Manifest& manifest);

 private:
  struct CachedReader;
  std::shared_ptr<CachedReader> claim(const ShardFile& shard, const Extent& range,
                                      Queueing queueing);

  std::mutex mutex_;
  std::vector<std::shared_ptr<CachedReader>> readers_;  ///< The least recently used comes first.
  std::size_t max_busy_ = 0;  ///< The most readers that have been in use at once.
};

}  // namespace shard
