// A replay may read a shard many times, or stop in the middle of one. Each fault counts once.
#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "reader/scan/shard_scanner.h"

namespace shard {

/// One reading of one shard. The reader shares it with those who work on its samples.
struct ShardPass {
  ShardPass(const ShardFile& of, std::size_t its_number) : shard(of), number(its_number) {}

  const ShardFile& shard;
  std::size_t number;
  FindingLog findings;

  /// By the reader, and for the whole shard if `finished`.
  SampleCounts counts;
  bool finished = false;
  std::uint64_t handed_on = 0;

  /// What became of those.
  std::atomic<std::uint64_t> delivered = 0;
  std::atomic<std::uint64_t> corrupt = 0;
  std::atomic<std::uint64_t> undecodable = 0;  ///< In a format that we have no decoder for.
};

/// Thread-safe.
class FaultTracker {
 public:
  /// The arguments must outlive it, and it must outlive its visits.
  FaultTracker(const ShardSet& set, FindingLog& findings)
      : set_(set), findings_(findings), states_(set.shards.size()) {}

  /// The visit is booked when its last owner lets go. Without `whole_way`, it skips a stage.
  std::shared_ptr<ShardPass> begin(std::size_t shard, bool whole_way);

  /// Shards that went the whole way, to their end.
  [[nodiscard]] std::uint64_t covered() const { return covered_; }
  /// Samples that were delivered before their shard's checksum, all there was, showed a fault.
  [[nodiscard]] std::uint64_t disowned() const { return disowned_; }

  /// The mean stored size of a sample in the shards covered. Not while visits go on.
  [[nodiscard]] std::optional<double> covered_sample_bytes() const;

  /// After the last visit: adds what unfinished ones found, and returns the corrupt samples.
  std::uint64_t close();

 private:
  enum class State : std::uint8_t { unseen, sound, faulty };

  struct Outcome {
    std::uint64_t corrupt = 0;
    Findings findings;
  };

  void book(const ShardPass& visit, bool whole_way);

  const ShardSet& set_;
  FindingLog& findings_;
  std::mutex mutex_;
  std::vector<State> states_;
  std::map<std::size_t, Outcome> provisional_;  ///< Until a whole visit tells more.
  std::uint64_t corrupt_ = 0;
  std::uint64_t covered_bytes_ = 0;
  std::uint64_t covered_samples_ = 0;
  std::atomic<std::uint64_t> covered_ = 0;
  std::atomic<std::uint64_t> disowned_ = 0;
};

}  // namespace shard
