// ChunkReader: reads chunks of one shard for the loader, and turns damage into faults of samples.
#pragma once

#include <future>

#include "loader/slab_allocator.h"
#include "reader/catalog.h"
#include "reader/shard_reader.h"

namespace shard::loading {

/// A SampleChunk that another thread reads.
struct Chunk : SampleChunk {
  std::size_t shard = 0;
  std::shared_future<void> is_read;
  std::optional<Error> shard_fault;  ///< The shard is missing, or its index is damaged.

  /// Null for an intact sample.
  [[nodiscard]] const Error* fault(std::size_t sample) const;
};

/// Opens the shard at the first read. Thread-safe, unless is_serial().
class ChunkReader {
 public:
  ChunkReader(const Catalog& catalog, std::size_t shard)
      : catalog_(catalog), file_(catalog.shard(shard)) {}

  /// Whether chunks must be read one at a time, and preferably in order.
  [[nodiscard]] bool is_serial() const { return !file_.type.is_uncompressed(); }

  /// Returns the number of bytes read. Throws Error for failures other than damage.
  std::uint64_t read(Chunk& chunk, SlabAllocator& slabs);

 private:
  void open(std::size_t shard);

  const Catalog& catalog_;
  ShardFile file_;
  std::mutex mutex_;
  std::shared_ptr<const Index> index_;
  std::optional<Error> fault_;
  std::optional<ShardReader> reader_;
};

}  // namespace shard::loading
