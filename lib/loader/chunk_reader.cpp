// Opens shards, and reads chunks from them on a pool of threads.
#include "loader/chunk_reader.h"

namespace shard::loading {

/// Opens a shard at the first read. Thread-safe if the shard is uncompressed.
class ChunkReader {
 public:
  explicit ChunkReader(ShardFile file) : file_(std::move(file)) {}

  /// Whether chunks must be read one at a time, and preferably in order.
  [[nodiscard]] bool is_serial() const { return !file_.type.is_uncompressed(); }

  /// Damage becomes the chunk's `faults`. Any other failure throws Error, as does an edit.
  void read(Chunk& chunk, ReadResources& resources) {
    try {
      read_or_record_faults(chunk, resources);
    } catch (const Error&) {
      chunk.catalog->require_unchanged(chunk.shard);
      throw;
    }
    if (!chunk.faults.empty()) chunk.catalog->require_unchanged(chunk.shard);
  }

 private:
  void read_or_record_faults(Chunk& chunk, ReadResources& resources) {
    if (const std::scoped_lock lock(mutex_); !reader_ && !fault_) {
      try {
        index_ = chunk.catalog->index(chunk.shard);
        require_present(file_);
        reader_.emplace(file_);
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::data) throw;
        fault_ = error;
      }
    }
    if (fault_) {
      for (std::size_t i = 0; i < chunk.count; ++i) chunk.faults.emplace(chunk.first + i, *fault_);
      return;
    }
    chunk.index = index_;
    const auto allocate = [&](std::size_t bytes) {
      return chunk.is_kept_long ? std::make_shared_for_overwrite<std::byte[]>(bytes)
                                : resources.slabs.take(bytes);
    };
    resources.bytes_read += reader_->read(chunk, allocate);
  }

  ShardFile file_;
  std::mutex mutex_;
  std::shared_ptr<const Index> index_;
  std::optional<Error> fault_;  ///< The shard is missing, or its index is damaged.
  std::optional<ShardReader> reader_;
};

ChunkReaders::ChunkReaders(std::shared_ptr<ReadResources> resources)
    : resources_(std::move(resources)),
      threads_({.max_threads = 8, .abandon_stuck_threads = true}) {}

void ChunkReaders::start(const std::shared_ptr<Chunk>& chunk, std::optional<std::size_t> stream) {
  ReadStream single;
  ReadStream& own = stream ? streams_[*stream] : single;
  const std::pair shard(chunk->dataset, chunk->shard);
  if (!own.reader || own.dataset_and_shard != shard)
    own = {shard, std::make_shared<ChunkReader>(chunk->catalog->shard(chunk->shard))};
  chunk->is_read = threads_.submit([resources = resources_, before = own, chunk] {
    if (before.last_read.valid() && before.reader->is_serial()) before.last_read.get();
    before.reader->read(*chunk, *resources);
  });
  own.last_read = chunk->is_read;
}

}  // namespace shard::loading
