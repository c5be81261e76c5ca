// Prefetcher: yields a rank's samples in the sampler's order, and reads the next window meanwhile.
#pragma once

#include <array>
#include <deque>

#include "base/threads/thread_pool.h"
#include "loader/loader.h"

namespace shard::loading {

class ChunkReader;

/// Use from one thread.
class Prefetcher {
 public:
  /// Resumes after `taken` samples. `sampler` must outlive the prefetcher.
  Prefetcher(std::shared_ptr<Loader> loader, const Sampler& sampler, std::uint64_t taken);

  /// Neither call waits, so the sample's chunk may not have been read yet.
  SampleRef next();
  SampleRef fetch(std::uint64_t number);

 private:
  struct ReadStream {
    std::size_t shard = 0;
    std::shared_ptr<ChunkReader> reader;
    std::shared_future<void> last_read;
  };

  void begin_window(std::uint64_t skipped);
  /// Removes the first chunk from `range`, and starts reading that chunk.
  std::shared_ptr<const Chunk> begin_chunk(SampleRange& range, ReadStream& stream);

  std::shared_ptr<Loader> loader_;
  const Sampler& sampler_;
  std::uint64_t next_window_ = 0;
  std::deque<SampleRef> samples_;
  std::array<ReadStream, Sampler::max_streams> streams_;
  ThreadPool readers_;
};

}  // namespace shard::loading
