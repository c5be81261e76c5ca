// BlockReader: reads a file from start to end through a ring of buffers, with reads in flight.
#pragma once

#include "base/memory/buffer.h"
#include "io/engine/engine.h"
#include "io/file.h"

namespace shard {

/// Page-aligned blocks of one size, cut from one allocation so that it can be pinned in one call.
class BlockRing {
 public:
  BlockRing(std::size_t slots, std::size_t block_bytes)
      : slots_(slots), block_bytes_(block_bytes), memory_(slots * block_bytes) {}

  [[nodiscard]] std::size_t slots() const { return slots_; }
  [[nodiscard]] std::size_t block_bytes() const { return block_bytes_; }
  [[nodiscard]] std::span<std::byte> memory() const { return memory_.span(); }
  [[nodiscard]] std::span<std::byte> slot(std::size_t number) const {
    return memory().subspan(number * block_bytes_, block_bytes_);
  }

 private:
  std::size_t slots_;
  std::size_t block_bytes_;
  Buffer memory_;
};

Error changed_while_read(const Path& path, std::uint64_t offset);

struct RingBlock {
  Bytes bytes;
  std::size_t slot = 0;
  std::uint64_t stored_bytes = 0;  ///< How many bytes of the file were read to produce the block.
};

/// A file that the engine cannot read ahead is read one block at a time.
class BlockReader {
 public:
  /// Called before a slot is overwritten, and must return only once nothing else reads it.
  using Reclaim = std::function<void(std::size_t slot)>;

  /// Starts reading at once. The engine, the ring and the file must outlive the reader.
  BlockReader(Engine& engine, const BlockRing& ring, const ReadableFile& file,
              Reclaim reclaim = {});

  /// The next block, valid until the next call. All but the last fill their slot. Throws Error.
  std::optional<RingBlock> next();

 private:
  void start_next_read();
  std::size_t await_read(std::size_t slot);

  Engine& engine_;
  const BlockRing& ring_;
  const ReadableFile& file_;
  Reclaim reclaim_;
  std::uint64_t size_;
  bool uses_engine_;
  std::size_t max_ahead_;
  std::uint64_t started_ = 0;  ///< Counted in blocks, as is `delivered_`.
  std::uint64_t delivered_ = 0;
  std::vector<Transfer> transfers_;
};

}  // namespace shard
