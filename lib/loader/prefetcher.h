#pragma once

#include <deque>

#include "base/threads/thread_pool.h"
#include "loader/loader.h"

namespace shard::loading {

/// A rank's samples in their turn. It has the next window read while one is taken. For one thread.
class Prefetcher {
 public:
  /// Goes on after `taken` samples. `schedule` must outlive it.
  Prefetcher(std::shared_ptr<Loader> loader, const Sampler& schedule, std::uint64_t taken);

  /// These two do not wait: the sample's piece may not have been read yet.
  SampleRef next();
  SampleRef fetch(std::uint64_t number);

 private:
  struct Strand {
    std::size_t shard = 0;
    std::shared_ptr<ChunkReader> reader;
    std::shared_future<void> last_read;
  };

  void begin_window(std::uint64_t skipped);
  /// Cuts the first piece off a stretch, and begins to read it.
  std::shared_ptr<const Chunk> begin_chunk(SampleRange& range, Strand& strand);

  std::shared_ptr<Loader> loader_;
  const Sampler& schedule_;
  std::uint64_t next_window_ = 0;
  std::deque<SampleRef> samples_;
  std::array<Strand, Sampler::max_strands> strands_;
  ThreadPool readers_;
};

}  // namespace shard::loading
