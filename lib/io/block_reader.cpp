// Implements BlockReader, with one Transfer for each slot of the ring.
#include "io/block_reader.h"

#include <algorithm>

namespace shard {

Error changed_while_read(const Path& path, std::uint64_t offset) {
  return {ErrorKind::io,
          {.path = path, .offset = offset},
          "this file's size changed while it was being read. Wait until the file is complete, then "
          "run the command again"};
}

BlockReader::BlockReader(Engine& engine, const BlockRing& ring, const ReadableFile& file,
                         Reclaim reclaim)
    : engine_(engine),
      ring_(ring),
      file_(file),
      reclaim_(std::move(reclaim)),
      size_(file.size()),
      // With one block at a time, a remote file is faster by its own read-ahead.
      uses_engine_(file.local() != nullptr || (file.as_file() != nullptr && engine.overlaps())),
      // Skip the slot that was just returned, or `reclaim_` would wait for its consumer at once.
      max_ahead_(ring.slots() - (reclaim_ && ring.slots() > 2 ? 1 : 0)),
      transfers_(ring.slots()) {
  if (!engine_.overlaps()) return;
  for (std::size_t slot = 0; slot < max_ahead_; ++slot) start_next_read();
}

void BlockReader::start_next_read() {
  const std::uint64_t offset = started_ * ring_.block_bytes();
  if (offset >= size_) return;
  const std::size_t slot = started_++ % ring_.slots();
  const std::size_t wanted = std::min<std::uint64_t>(ring_.block_bytes(), size_ - offset);
  if (reclaim_) reclaim_(slot);
  if (!uses_engine_) return;
  transfers_[slot].requests = {Request::read(
      *file_.as_file(), offset, ring_.slot(slot).first(round_up(wanted, page_bytes)), wanted)};
  engine_.start(transfers_[slot]);
}

std::size_t BlockReader::await_read(std::size_t slot) {
  transfers_[slot].wait();
  const Request& request = transfers_[slot].requests.front();
  if (request.error() != 0) request.throw_error(file_.name());
  return request.transferred();
}

std::optional<RingBlock> BlockReader::next() {
  if (started_ - delivered_ < max_ahead_) start_next_read();
  if (delivered_ == started_) return std::nullopt;

  const std::uint64_t offset = delivered_ * ring_.block_bytes();
  const std::size_t slot = delivered_++ % ring_.slots();
  const std::size_t bytes =
      uses_engine_ ? await_read(slot) : file_.read_some(offset, ring_.slot(slot));
  if (bytes != std::min<std::uint64_t>(ring_.block_bytes(), size_ - offset)) {
    throw changed_while_read(file_.name(), offset);
  }
  return RingBlock{ring_.slot(slot).first(bytes), slot, bytes};
}

}  // namespace shard
