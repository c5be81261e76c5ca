// Timeline: a run's totals over time, in a bounded number of snapshots however long it lasts.
#pragma once

#include <algorithm>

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
  /// Drops every other snapshot whenever the timeline is full.
  void add(const Snapshot& snapshot) {
    if (snapshots_.size() == max_snapshots) {
      for (std::size_t i = 0; i < max_snapshots / 2; ++i) snapshots_[i] = snapshots_[2 * i];
      snapshots_.resize(max_snapshots / 2);
      gap_seconds_ *= 2;
    }
    snapshots_.push_back(snapshot);
  }

  [[nodiscard]] const Snapshot& last() const { return snapshots_.back(); }
  /// Cuts the run into `count` intervals of about equal length, or fewer if it was too short.
  [[nodiscard]] std::vector<Interval> cut(std::size_t count) const {
    std::vector<Interval> intervals;
    const auto last_snapshot = snapshots_.end() - 1;
    auto from = snapshots_.begin();
    for (std::size_t part = 1; part <= count; ++part) {
      const double end = last().seconds * static_cast<double>(part) / static_cast<double>(count);
      const auto to = part == count
                          ? last_snapshot
                          : std::ranges::lower_bound(from, last_snapshot, end - gap_seconds_ / 2,
                                                     {}, &Snapshot::seconds);
      if (to->seconds <= from->seconds) continue;
      intervals.push_back(between(*from, *to));
      from = to;
    }
    return intervals;
  }

 private:
  static constexpr std::size_t max_snapshots = 1024;

  static Interval between(const Snapshot& from, const Snapshot& to) {
    const double seconds = to.seconds - from.seconds;
    Interval interval{to.seconds,
                      {(to.samples - from.samples) / seconds,
                       static_cast<double>(to.bytes - from.bytes) / seconds}};
    if (!to.activity) return interval;
    const Activity before = from.activity.value_or(Activity());
    const double active = to.activity->seconds - before.seconds;
    const double idle = active - (to.activity->busy_seconds - before.busy_seconds);
    // The wait for the first step is left out, as it is from the whole run's utilisation.
    if (active > 0) interval.utilisation = idle < 1e-7 ? 1 : std::max(1 - (idle / active), 0.0);
    return interval;
  }

  std::vector<Snapshot> snapshots_{Snapshot()};
  double gap_seconds_ = 0.02;
};

}  // namespace shard
