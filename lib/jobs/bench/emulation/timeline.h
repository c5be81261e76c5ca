#pragma once

#include "jobs/bench/emulation/gpu_emulator.h"

namespace shard {

/// A run's totals at one time.
struct Moment {
  double seconds = 0;
  double samples = 0;  ///< A step in progress counts in part.
  std::uint64_t bytes = 0;
  std::optional<Activity> activity;
};

/// A run's course, in a bounded number of moments however long it lasts.
class Timeline {
 public:
  /// When to take the next moment.
  [[nodiscard]] double next_seconds() const { return moments_.back().seconds + gap_seconds_; }
  void add(const Moment& moment);

  [[nodiscard]] const Moment& last() const { return moments_.back(); }
  /// Cuts the run into `count` stretches of about equal length; fewer if it was too short for that.
  [[nodiscard]] std::vector<Interval> cut(std::size_t count) const;

 private:
  std::vector<Moment> moments_{Moment()};
  double gap_seconds_ = 0.02;
};

}  // namespace shard
