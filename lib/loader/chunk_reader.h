// ChunkReaders: reads and verifies an epoch's chunks in the background.
#pragma once

#include <atomic>
#include <stop_token>

#include "base/threads/thread_pool.h"
#include "io/block_cache.h"
#include "io/engine/engine_selector.h"
#include "loader/batch.h"
#include "loader/slab_allocator.h"

namespace shard::loading {

struct ReadOptions {
  /// With true, shards are read by direct I/O, or else evicted from the page cache when they are
  /// opened. With false, they are read through the cache. If unset, direct I/O is only for the
  /// uncached shards of a dataset that is too large for the cache, and nothing is evicted.
  std::optional<bool> bypass_cache;
  /// For Loaders that share their engines. If null, each epoch starts an engine when it needs one.
  std::shared_ptr<EngineSelector> engines;
  Path cache_folder{};  ///< If set, remote shards are read through a BlockCache there.
  std::uint64_t cache_bytes = 0;
};

inline std::uint64_t cache_tag(const ShardFile& shard) {
  return BlockCache::tag_of(shard.path, shard.recorded->bytes, shard.recorded->crc);
}

/// Engines for this many Loaders to share. Throws Error if io_uring is required and unavailable.
std::shared_ptr<EngineSelector> make_loader_engines(IoEngine wanted, unsigned loaders);

/// What the reads of all epochs of a Loader share. Thread-safe.
struct ReadResources {
  /// `window_bytes` is about how much memory is in use at a time.
  ReadResources(ReadOptions read_options, std::uint64_t window_bytes, bool is_too_large)
      : options(std::move(read_options)), exceeds_cache(is_too_large), slabs(window_bytes) {}

  [[nodiscard]] bool prefers_direct_io() const {
    return options.bypass_cache.value_or(exceeds_cache);
  }

  ReadOptions options;
  bool exceeds_cache;  ///< Later epochs would find little of the data in the page cache.
  SlabAllocator slabs;
  std::shared_ptr<BlockCache> cache;  ///< May be null.
  std::atomic<std::uint64_t> bytes_read = 0;
  /// `bypass_cache` is true, but a shard had to be evicted and read through the cache.
  std::atomic<bool> direct_refused = false;
};

class ChunkQueue;

/// Use from one thread. Destruction drops the reads that have not begun.
class ChunkReaders {
 public:
  explicit ChunkReaders(std::shared_ptr<ReadResources> resources);
  ChunkReaders(const ChunkReaders&) = delete;
  ChunkReaders& operator=(const ChunkReaders&) = delete;
  ~ChunkReaders() { closing_.request_stop(); }

  /// Sets the chunk's `is_read`. The chunks of one `stream` should follow each other in their
  /// shards. Damage becomes the chunk's `faults`, and any other Error goes to `is_read`.
  void start(const std::shared_ptr<Chunk>& chunk, std::optional<std::size_t> stream);

 private:
  struct ReadStream {
    std::pair<std::size_t, std::size_t> dataset_and_shard;
    std::shared_ptr<ChunkQueue> queue;
  };

  std::shared_ptr<ReadResources> resources_;
  std::shared_ptr<EngineSelector> engines_;
  std::stop_source closing_;
  std::map<std::size_t, ReadStream> streams_;
  ThreadPool threads_;
};

}  // namespace shard::loading
