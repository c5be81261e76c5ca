// Implements Timeline, which drops every other snapshot whenever it is full.
#include "jobs/bench/emulation/timeline.h"

#include <algorithm>

namespace shard {
namespace {

constexpr std::size_t max_snapshots = 1024;

Interval between(const Snapshot& from, const Snapshot& to) {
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

}  // namespace

void Timeline::add(const Snapshot& snapshot) {
  if (snapshots_.size() == max_snapshots) {
    for (std::size_t i = 0; i < max_snapshots / 2; ++i) snapshots_[i] = snapshots_[2 * i];
    snapshots_.resize(max_snapshots / 2);
    gap_seconds_ *= 2;
  }
  snapshots_.push_back(snapshot);
}

std::vector<Interval> Timeline::cut(std::size_t count) const {
  std::vector<Interval> intervals;
  const auto last_snapshot = snapshots_.end() - 1;
  auto from = snapshots_.begin();
  for (std::size_t part = 1; part <= count; ++part) {
    const double end = last().seconds * static_cast<double>(part) / static_cast<double>(count);
    const auto to = part == count
                        ? last_snapshot
                        : std::ranges::lower_bound(from, last_snapshot, end - gap_seconds_ / 2, {},
                                                   &Snapshot::seconds);
    if (to->seconds <= from->seconds) continue;
    intervals.push_back(between(*from, *to));
    from = to;
  }
  return intervals;
}

}  // namespace shard
