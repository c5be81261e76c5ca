// FaultTracker: counts each error in the data once, even if a shard is read many times or in part.
#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "reader/scan/shard_scanner.h"

namespace shard {

/// One reading of one shard. Shared by the reader and its samples on the way to a GPU.
struct ShardPass {
  const ShardFile& shard;
  std::size_t number = 0;
  FindingLog findings{};

  /// Set by the reader. `counts` covers the whole shard if `finished`.
  SampleCounts counts;
  bool finished = false;
  std::uint64_t forwarded = 0;

  /// What became of the forwarded samples.
  std::atomic<std::uint64_t> delivered = 0;
  std::atomic<std::uint64_t> corrupt = 0;
};

/// Thread-safe.
class FaultTracker {
 public:
  /// The arguments must outlive the tracker, which must outlive its passes.
  FaultTracker(const ShardSet& set, FindingLog& findings)
      : set_(set), findings_(findings), states_(set.shards.size()) {}

  /// The pass is recorded when its last owner releases it.
  std::shared_ptr<ShardPass> begin(std::size_t shard);

  /// How many shards were read completely.
  [[nodiscard]] std::uint64_t covered() const { return covered_; }
  /// Samples already delivered when their shard's only checksum, at its end, did not match.
  [[nodiscard]] std::uint64_t retracted() const { return retracted_; }

  /// The mean stored size of a sample in the shards covered. Call only between runs.
  [[nodiscard]] std::optional<double> covered_sample_bytes() const {
    if (covered_samples_ == 0) return std::nullopt;
    return static_cast<double>(covered_bytes_) / static_cast<double>(covered_samples_);
  }

  /// Call after the last pass. Adds what incomplete passes found; returns the corrupt sample count.
  std::uint64_t close();

 private:
  enum class State : std::uint8_t { unseen, intact, faulty };

  struct ShardFaults {
    std::uint64_t corrupt = 0;
    Findings findings;
  };

  void record(const ShardPass& pass);

  const ShardSet& set_;
  FindingLog& findings_;
  std::mutex mutex_;
  std::vector<State> states_;
  std::map<std::size_t, ShardFaults> partial_;  ///< From incomplete passes, until one completes.
  std::uint64_t corrupt_ = 0;
  std::uint64_t covered_bytes_ = 0;
  std::uint64_t covered_samples_ = 0;
  std::atomic<std::uint64_t> covered_ = 0;
  std::atomic<std::uint64_t> retracted_ = 0;
};

}  // namespace shard
