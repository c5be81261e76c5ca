// Samples copied out of the ring, to be decoded on other threads.
#pragma once

#include <condition_variable>
#include <deque>
#include <stop_token>

#include "jobs/bench/run/fault_tracker.h"

namespace shard {

struct HeldMember {
  bool is_image = false;
  std::uint64_t size = 0;
  std::string payload;  ///< Empty unless it was wanted.
};

struct HeldSample {
  std::shared_ptr<ShardPass> visit;
  std::string key;
  std::uint64_t offset = 0;
  std::uint64_t stored_bytes = 0;  ///< With headers and padding.
  std::vector<HeldMember> members;

  [[nodiscard]] Location where() const { return visit->shard.at(offset, key); }
  [[nodiscard]] std::uint64_t memory_bytes() const;
};

/// Appends each sound sample to `held`, with its images, and with `every_payload` its other members
/// too. It throws Error for one that `memory_bytes` cannot hold. `held` must outlive it.
SampleConsumer hold_samples(const std::shared_ptr<ShardPass>& visit, bool every_payload,
                            std::uint64_t memory_bytes, std::vector<HeldSample>& held);

/// From readers to decoders, bounded in bytes. Thread-safe. Each wait ends when `stop` is
/// requested.
class SampleQueue {
 public:
  SampleQueue(std::uint64_t capacity_bytes, std::size_t readers)
      : capacity_bytes_(capacity_bytes), readers_(readers) {}

  /// Empties `samples`.
  void push(std::vector<HeldSample>& samples, const std::stop_token& stop);
  void reader_done();

  /// Takes what there is, up to about `bytes`. Gives none only at the end.
  std::vector<HeldSample> pop(std::uint64_t bytes, const std::stop_token& stop);
  /// The same without waiting, so none means that there is none yet.
  std::vector<HeldSample> try_pop(std::uint64_t bytes);

 private:
  std::vector<HeldSample> take(std::uint64_t bytes);

  std::uint64_t capacity_bytes_;
  std::mutex mutex_;
  std::condition_variable_any has_room_;
  std::condition_variable_any has_samples_;
  std::size_t readers_;
  std::deque<HeldSample> samples_;
  std::uint64_t bytes_ = 0;
};

}  // namespace shard
