// Samples that were read together, and verified.
#pragma once

#include <future>
#include <map>

#include "loader/slab_allocator.h"
#include "reader/catalog.h"
#include "reader/shard_cursor.h"

namespace shard::loading {

struct Chunk {
  std::size_t shard = 0;
  std::size_t first = 0;  ///< Samples are numbered as in the index.
  std::size_t count = 0;

  std::shared_future<void> is_read;  ///< If another thread reads it.

  // What reading adds.
  std::shared_ptr<const Index> index;
  std::shared_ptr<std::byte[]> memory;
  std::uint64_t offset = 0;  ///< Of the memory's first byte, in the shard.
  std::optional<Error> common_fault;
  std::map<std::size_t, Error> faults;

  /// Null for a sound sample. The other calls are for those alone.
  [[nodiscard]] const Error* fault(std::size_t sample) const;
  [[nodiscard]] std::string_view content(std::size_t member) const;
  [[nodiscard]] std::optional<std::string_view> find(std::size_t sample,
                                                     std::string_view field) const;
};

/// How many of the shard's next samples to read together: at least one, and `most` at most.
std::uint64_t chunk_samples(const ShardEntry& shard, std::uint64_t most);

/// Reads pieces of one shard. If that is compressed, only one at a time, and best in their order.
class ChunkReader {
 public:
  ChunkReader(const Catalog& catalog, std::size_t shard)
      : catalog_(catalog), file_(catalog.shard(shard)) {}

  [[nodiscard]] bool is_serial() const { return !file_.type.is_uncompressed(); }

  /// Damage becomes faults of the piece. Throws Error if the system fails. Returns the bytes read.
  /// Without `slabs`, its memory comes from the heap.
  std::uint64_t read(Chunk& chunk, SlabAllocator* slabs = nullptr);

 private:
  void open(std::size_t shard);

  const Catalog& catalog_;
  ShardFile file_;
  std::mutex mutex_;
  std::shared_ptr<const Index> index_;
  std::optional<Error> fault_;
  std::optional<ShardCursor> cursor_;
};

}  // namespace shard::loading
