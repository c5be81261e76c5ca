// Epoch: one pass over a rank's samples, in batches that are read and decoded ahead.
#pragma once

#include <deque>

#include "loader/prefetcher.h"

namespace shard::loading {

/// A batch was not ready within `timeout_seconds`.
class TimeoutError : public Error {
 public:
  using Error::Error;
};

/// Use from one thread. Destruction stops the epoch's threads.
class Epoch {
 public:
  /// Throws Error if `start.earlier` is impossible.
  Epoch(std::shared_ptr<LoaderCore> loader, const EpochStart& start, Poll poll);

  /// As in Sampler, whatever the first step and the stride.
  [[nodiscard]] std::uint64_t steps() const { return sampler_->steps(); }

  /// Returns nothing after the last step. After an Error, only destruction is allowed.
  std::optional<LoadedBatch> next();

 private:
  struct PendingBatch {
    std::shared_ptr<LoadedBatch> batch;
    std::vector<std::shared_future<void>> decodes;
  };

  void fill_queue();
  PendingBatch begin(std::vector<SampleRef> samples, image::Size size);
  LoadedBatch await(const PendingBatch& pending);
  void replace_corrupt(LoadedBatch& batch);
  LoadedBatch draw_replacement(image::Size size);
  void count_replaced(const std::vector<Error>& errors);

  std::shared_ptr<LoaderCore> loader_;
  std::uint64_t number_;
  std::uint64_t stride_;
  Poll poll_;
  std::unique_ptr<Sampler> sampler_;
  std::uint64_t step_;  ///< The step that next() returns.
  std::uint64_t replaced_ = 0;
  std::deque<PendingBatch> queue_;
  ThreadPool decoders_;
  Prefetcher prefetcher_;  // destroyed first: dropping its reads releases the waiting decoders
};

}  // namespace shard::loading
