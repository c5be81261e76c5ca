#include "io/block_reader.h"

#include <algorithm>

namespace shard {

Error changed_while_read(const Path& path, std::uint64_t offset) {
  return {ErrorKind::io,
          {.path = path, .offset = offset},
          "its size changed while it was read; wait until it is complete, and run again"};
}

BlockReader::BlockReader(Engine& engine, const BlockRing& ring, const File& file, Reclaim reclaim)
    : engine_(engine),
      ring_(ring),
      file_(file),
      reclaim_(std::move(reclaim)),
      size_(file.size()),
      // The slot just handed out is left alone for a turn, or its other reader would be awaited at
      // once.
      most_ahead_(ring.slots() - (reclaim_ && ring.slots() > 2 ? 1 : 0)),
      transfers_(ring.slots()) {
  if (!engine_.overlaps()) return;
  for (std::size_t slot = 0; slot < most_ahead_; ++slot) start_next_read();
}

void BlockReader::start_next_read() {
  const std::uint64_t offset = started_ * ring_.block_bytes();
  if (offset >= size_) return;
  const std::size_t slot = started_++ % ring_.slots();
  const std::size_t wanted = std::min<std::uint64_t>(ring_.block_bytes(), size_ - offset);
  if (reclaim_) reclaim_(slot);
  transfers_[slot].requests = {Request::read(
      file_.descriptor(), offset, ring_.slot(slot).first(round_up(wanted, page_bytes)), wanted)};
  engine_.start(transfers_[slot]);
}

std::optional<BlockReader::Block> BlockReader::next() {
  if (started_ - delivered_ < most_ahead_) start_next_read();
  if (delivered_ == started_) return std::nullopt;

  const std::uint64_t offset = delivered_ * ring_.block_bytes();
  const std::size_t slot = delivered_++ % ring_.slots();
  transfers_[slot].wait();
  const Request& request = transfers_[slot].requests.front();
  if (request.error() != 0) throw io_error(file_.path(), "read it", request.error());
  if (request.transferred() != std::min<std::uint64_t>(ring_.block_bytes(), size_ - offset)) {
    throw changed_while_read(file_.path(), offset);
  }
  return Block{ring_.slot(slot).first(request.transferred()), slot};
}

}  // namespace shard
