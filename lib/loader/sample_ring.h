// SampleRing: a dataset's samples in one epoch's order of shards, and those still to be taken.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "base/rng.h"

namespace shard::loading {

/// Samples that are shuffled together: a dataset, or a concatenation of datasets.
struct SamplePool {
  std::size_t first_shard = 0;
  std::vector<std::uint64_t> shard_samples;
  std::uint64_t draws = 0;  ///< How many samples an epoch takes. A weight can make it any number.
};

/// Consecutive samples of a shard.
struct SampleRange {
  std::size_t stream = 0;
  std::size_t shard = 0;
  std::uint64_t first = 0;
  std::uint64_t count = 0;
};

/// Positions on the ring, in which no sample occurs twice, as a list of runs.
class RingPass {
 public:
  /// `repeat` is 0 for the first pass over the ring, 1 for padding, and higher for later passes.
  explicit RingPass(std::uint32_t repeat) : repeat_(repeat) {}

  [[nodiscard]] std::uint32_t repeat() const { return repeat_; }
  [[nodiscard]] std::uint64_t size() const { return runs_.empty() ? 0 : runs_.back().end; }

  void append(std::uint64_t position, std::uint64_t count);
  /// Appends `count` of the positions of `other`, after skipping `skipped` of them.
  void append(const RingPass& other, std::uint64_t skipped, std::uint64_t count) {
    other.visit(skipped, count, [&](std::uint64_t first, std::uint64_t n) { append(first, n); });
  }

  /// Calls take(position, count) for the runs of `count` positions, after skipping `skipped`.
  template <class Take>
  void visit(std::uint64_t skipped, std::uint64_t count, Take take) const {
    for (auto run = std::ranges::upper_bound(runs_, skipped, {}, &PositionRun::end); count > 0;
         ++run) {
      const std::uint64_t here = std::min(count, run->end - skipped);
      take(run->end_position - (run->end - skipped), here);
      skipped += here;
      count -= here;
    }
  }

 private:
  struct PositionRun {
    std::uint64_t end = 0;  ///< The running total of the runs' lengths.
    std::uint64_t end_position = 0;
  };

  std::uint32_t repeat_;
  std::vector<PositionRun> runs_;
};

class SampleRing {
 public:
  SampleRing(const SamplePool& pool, bool shuffles, Rng rng);

  /// Adds the samples at `count` positions. Positions wrap around.
  void add_ranges(std::vector<SampleRange>& ranges, std::size_t stream, std::uint64_t position,
                  std::uint64_t count) const;

  /// Where the first pass starts.
  [[nodiscard]] std::uint64_t start() const { return start_; }
  [[nodiscard]] std::uint64_t samples_left() const;

  /// What the epoch has yet to take, in order. There are several if the pool's draws exceed it.
  std::vector<RingPass> passes;

 private:
  std::vector<std::size_t> shards_;  ///< In shuffled order.
  std::vector<std::uint64_t> ends_;  ///< The running total of samples along `shards_`.
  std::uint64_t start_ = 0;
};

}  // namespace shard::loading
