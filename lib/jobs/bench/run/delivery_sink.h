// The end of the pipeline, where each sample is counted as effective or not.
#pragma once

#include "jobs/bench/emulation/pacer.h"
#include "jobs/bench/run/device_verifier.h"
#include "jobs/bench/run/fault_tracker.h"

namespace shard {

/// What a run has done so far.
struct RunCounters {
  std::atomic<std::uint64_t> bytes = 0;
  std::atomic<std::uint64_t> samples_read = 0;  ///< In those bytes.
  std::atomic<std::uint64_t> delivered = 0;
  std::atomic<std::uint64_t> delivered_bytes = 0;  ///< As they reach the GPU, if decoded.
  std::atomic<std::uint64_t> rejected = 0;
};

/// A sample on its way to a GPU.
struct InFlightSample {
  std::shared_ptr<ShardPass> visit;
  std::string key;
  std::uint64_t offset = 0;  ///< In its shard.
  std::uint64_t begin = 0;   ///< In the stream.
  std::uint64_t end = 0;
  std::uint64_t link_bytes = 0;  ///< If it was decoded.
};

/// The finding for bytes that were sound on the host and not on the GPU.
Finding device_mismatch(Location where);

/// For one thread. Delivering waits while the rank's queue is full.
class DeliverySink {
 public:
  /// `pacer` is null in a run at full speed.
  DeliverySink(RunCounters& counters, Pacer* pacer, std::size_t rank, std::stop_token stop)
      : counters_(counters), pacer_(pacer), rank_(rank), stop_(std::move(stop)) {}

  [[nodiscard]] const std::stop_token& stop() const { return stop_; }

  void count_read(std::uint64_t bytes, const SampleCounts& samples);
  void deliver(ShardPass& visit, std::uint64_t samples, std::uint64_t bytes = 0);
  /// The sample is corrupt if the finding is an error.
  void reject(ShardPass& visit, Finding why);

  /// Parcels come in the order of their stream.
  void expect(InFlightSample parcel) { parcels_.push_back(std::move(parcel)); }
  /// Delivers or rejects the parcels that `proof` has judged.
  void settle(const DeviceVerifier& proof);
  /// The same, after waiting for all. The next parcel may be of another stream.
  void settle_all(DeviceVerifier& proof);

 private:
  RunCounters& counters_;
  Pacer* pacer_;
  std::size_t rank_;
  std::stop_token stop_;
  std::deque<InFlightSample> parcels_;
};

}  // namespace shard
