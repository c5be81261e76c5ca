// Timeline: a run's totals over time, in a bounded number of snapshots however long it lasts.
#pragma once

#include "jobs/bench/emulation/gpu_emulator.h"

namespace shard {

/// A run's totals at one time.
struct Snapshot {
  double seconds = 0;
  double samples = 0;  ///< A step in progress counts in part.
  std::uint64_t bytes = 0;
  std::optional<Activity> activity;
};

class Timeline {
 public:
  /// When to take the next snapshot.
  [[nodiscard]] double next_seconds() const { return snapshots_.back().seconds + gap_seconds_; }
  void add(const Snapshot& snapshot);

  [[nodiscard]] const Snapshot& last() const { return snapshots_.back(); }
  /// Cuts the run into `count` intervals of about equal length, or fewer if it was too short.
  [[nodiscard]] std::vector<Interval> cut(std::size_t count) const;

 private:
  std::vector<Snapshot> snapshots_{Snapshot()};
  double gap_seconds_ = 0.02;
};

}  // namespace shard
