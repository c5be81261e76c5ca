#pragma once

#include "loader/prefetcher.h"

namespace shard::loading {

/// All its samples are sound.
struct Batch {
  std::vector<SampleRef> samples;
  std::shared_ptr<Buffer> buffer;  ///< Null if nothing is decoded.
  std::vector<Error> replaced;     ///< What was wrong with the samples that others stand in for.
};

/// A batch did not come in time.
class TimeoutError : public Error {
 public:
  using Error::Error;
};

/// One pass over a rank's share. For one thread. Destruction ends its threads.
class Epoch {
 public:
  /// Called many times a second while next() waits. It may throw, to end the wait.
  using Poll = std::function<void()>;

  Epoch(std::shared_ptr<Loader> loader, std::uint64_t number, std::uint64_t first_step, Poll poll);

  /// Nothing after the last step. Throws Error, after which only destruction is allowed.
  std::optional<Batch> next();

 private:
  struct Pending {
    std::shared_ptr<Batch> batch;
    std::vector<std::shared_future<void>> parts;
  };

  void look_ahead();
  Pending begin(std::vector<SampleRef> samples);
  Batch await(const Pending& pending);
  void replace_faults(Batch& batch);
  Batch draw_stand_in();

  std::shared_ptr<Loader> loader_;
  std::uint64_t number_;
  Poll poll_;
  Sampler schedule_;
  std::uint64_t step_;  ///< That next() gives.
  std::deque<Pending> ahead_;
  ThreadPool decoders_;
  Prefetcher prefetcher_;  // last, since decoders wait for reads until those are dropped
};

}  // namespace shard::loading
