// ChunkReaders: reads and verifies an epoch's chunks in the background.
#pragma once

#include <atomic>

#include "base/threads/thread_pool.h"
#include "loader/batch.h"
#include "loader/slab_allocator.h"

namespace shard::loading {

struct ReadOptions {};

/// What the reads of all epochs of a Loader share. Thread-safe.
struct ReadResources {
  /// `window_bytes` is about how much memory is in use at a time.
  ReadResources(const ReadOptions& read_options, std::uint64_t window_bytes)
      : options(read_options), slabs(window_bytes) {}

  ReadOptions options;
  SlabAllocator slabs;
  std::atomic<std::uint64_t> bytes_read = 0;
};

class ChunkReader;

/// Use from one thread. Destruction drops the reads that have not begun.
class ChunkReaders {
 public:
  explicit ChunkReaders(std::shared_ptr<ReadResources> resources);

  /// Sets the chunk's `is_read`. The chunks of one `stream` should follow each other in their
  /// shards. Damage becomes the chunk's `faults`, and any other Error goes to `is_read`.
  void start(const std::shared_ptr<Chunk>& chunk, std::optional<std::size_t> stream);

 private:
  struct ReadStream {
    std::pair<std::size_t, std::size_t> dataset_and_shard;
    std::shared_ptr<ChunkReader> reader;
    std::shared_future<void> last_read;
  };

  std::shared_ptr<ReadResources> resources_;
  std::map<std::size_t, ReadStream> streams_;
  ThreadPool threads_;
};

}  // namespace shard::loading
