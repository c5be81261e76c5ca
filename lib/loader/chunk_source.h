// ChunkSource: one open shard, which fills chunks by blocking calls or through an I/O engine.
#pragma once

#include "loader/chunk_reader.h"

namespace shard::loading {

/// A chunk that an engine is filling. Destruction waits for the engine, and so keeps the chunk's
/// memory from being reused while the kernel may still write to it.
struct EngineRead {
  std::optional<ChunkRead> read;
  Transfer transfer;
};

/// Damage becomes a chunk's `faults`. Any other failure throws Error.
class ChunkSource {
 public:
  /// Opens the shard of `first`, and chooses how to read it. The last two must outlive the source.
  ChunkSource(const Chunk& first, ReadResources& resources, EngineSelector& engines);
  ChunkSource(const ChunkSource&) = delete;
  ChunkSource& operator=(const ChunkSource&) = delete;

  /// Whether reads go on in the background after begin(). If not, finish() makes them.
  [[nodiscard]] bool overlaps() const { return engine_ != nullptr; }
  /// Whether several threads may fill chunks at once. If not, chunks should come in order.
  [[nodiscard]] bool is_parallel() const { return shard_.type.is_uncompressed() && !overlaps(); }

  void begin(Chunk& chunk, EngineRead& pending);
  /// Waits for the chunk, and verifies it.
  void finish(Chunk& chunk, EngineRead& pending);

 private:
  void open_object(EngineSelector& engines);
  void open(const Chunk& first, EngineSelector& engines);
  [[nodiscard]] ChunkRead::Allocate allocator(const Chunk& chunk) const;

  ShardFile shard_;
  ReadResources& resources_;
  std::shared_ptr<const Index> index_;
  std::optional<Error> fault_;  ///< The shard is missing, or its index is damaged.

  // Either the reader is set, or the engine and the file.
  std::optional<ShardReader> reader_;
  Engine* engine_ = nullptr;
  std::unique_ptr<ReadableFile> file_;
  bool is_direct_ = false;
};

}  // namespace shard::loading
