// DeliverySink: the end of the pipeline, which counts each sample as delivered or rejected.
#pragma once

#include "jobs/bench/emulation/pacer.h"
#include "jobs/bench/run/fault_tracker.h"
#include "jobs/bench/run/mismatch.h"

namespace shard {

/// What a run has done so far.
struct RunCounters {
  std::atomic<std::uint64_t> bytes = 0;
  std::atomic<std::uint64_t> samples_read = 0;  ///< The samples in `bytes`.
  std::atomic<std::uint64_t> delivered = 0;
  std::atomic<std::uint64_t> delivered_bytes = 0;  ///< As they reach the GPU, if decoded.
  std::atomic<std::uint64_t> rejected = 0;
  std::atomic<std::uint64_t> fetched_bytes = 0;  ///< By Loaders, with what they read ahead.
};

/// A sample on its way to a GPU.
struct InFlightSample {
  std::shared_ptr<ShardPass> pass;
  std::string key;
  std::uint64_t offset = 0;  ///< In its shard.
  std::uint64_t begin = 0;   ///< In the DeviceVerifier's stream.
  std::uint64_t end = 0;
};

/// For one thread, apart from the calls that only count. Delivering waits while the rank's queue is
/// full.
class DeliverySink {
 public:
  /// `pacer` is null in a run at full speed.
  DeliverySink(RunCounters& counters, Pacer* pacer, std::size_t rank, std::stop_token stop)
      : counters_(counters), pacer_(pacer), rank_(rank), stop_(std::move(stop)) {}

  [[nodiscard]] const std::stop_token& stop() const { return stop_; }
  [[nodiscard]] bool is_stopped() const { return stop_.stop_requested(); }

  void count_read(std::uint64_t bytes, const SampleCounts& samples) {
    counters_.bytes += bytes;
    counters_.samples_read += samples.intact + samples.damaged;
    counters_.rejected += samples.damaged;
  }

  void count_delivered(std::uint64_t samples, std::uint64_t link_bytes) {
    counters_.delivered += samples;
    counters_.delivered_bytes += link_bytes;
  }
  void count_fetched(std::uint64_t bytes) { counters_.fetched_bytes += bytes; }

  /// Hands samples to the rank's emulated GPU, if there is one.
  void pace(std::uint64_t samples) {
    if (pacer_ != nullptr) pacer_->deliver(rank_, samples, stop_);
  }
  void await_room() {
    if (pacer_ != nullptr) pacer_->await_room(rank_, stop_);
  }

  void deliver(ShardPass& pass, std::uint64_t samples) {
    pass.delivered += samples;
    count_delivered(samples, 0);
    pace(samples);
  }

  void reject(ShardPass& pass, Finding why) {
    ++pass.corrupt;
    ++counters_.rejected;
    pass.findings.add(std::move(why));
  }

  /// Samples must come in the order of their stream.
  void expect(InFlightSample sample) { in_flight_.push_back(std::move(sample)); }
  /// Delivers or rejects the expected samples that `verifier` has checked.
  void resolve(const DeviceVerifier& verifier) {
    const auto is_checked = [&] {
      return !in_flight_.empty() && in_flight_.front().end <= verifier.checked_bytes();
    };
    while (is_checked()) {
      // Samples of one pass are delivered together, to update the shared counters less often.
      const std::shared_ptr<ShardPass> pass = in_flight_.front().pass;
      std::uint64_t samples = 0;
      for (; is_checked() && in_flight_.front().pass == pass; in_flight_.pop_front()) {
        const InFlightSample& sample = in_flight_.front();
        if (const CorruptRange* range = verifier.find_corrupt(sample.begin, sample.end)) {
          reject(*pass, explain_mismatch(pass->shard, verifier.index(), *range,
                                         pass->shard.at(sample.offset, sample.key)));
        } else {
          ++samples;
        }
      }
      deliver(*pass, samples);
    }
  }

  /// Like resolve(), but waits for all of them. The next sample may belong to another stream.
  void resolve_all(DeviceVerifier& verifier) {
    verifier.reclaim_all();
    resolve(verifier);
    in_flight_.clear();
  }

 private:
  RunCounters& counters_;
  Pacer* pacer_;
  std::size_t rank_;
  std::stop_token stop_;
  std::deque<InFlightSample> in_flight_;
};

}  // namespace shard
