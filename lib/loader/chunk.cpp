// Implements ChunkReader on a ShardReader.
#include "loader/chunk.h"

namespace shard::loading {

const Error* Chunk::fault(std::size_t sample) const {
  if (shard_fault) return &*shard_fault;
  const auto found = faults.find(sample);
  return found == faults.end() ? nullptr : &found->second;
}

void ChunkReader::open(std::size_t shard) {
  const std::scoped_lock lock(mutex_);
  if (reader_ || fault_) return;
  try {
    index_ = catalog_.index(shard);
    require_present(file_);
    reader_.emplace(file_);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::data) throw;
    fault_ = error;
  }
}

std::uint64_t ChunkReader::read(Chunk& chunk, SlabAllocator& slabs) {
  open(chunk.shard);
  chunk.shard_fault = fault_;
  if (fault_) return 0;
  chunk.index = index_;
  return reader_->read(chunk, [&](std::size_t bytes) { return slabs.take(bytes); });
}

}  // namespace shard::loading
