// The certificate's charts: the supply of each stage, and figures over time.
#pragma once

#include <shard/replay.h>

#include <functional>

namespace shard::cli {

/// A bar for each stage's supply in samples/s, with a mark at its demand. The scale is logarithmic.
std::string stage_chart(const std::vector<Stage>& stages);

struct TimeSeries {
  std::string title;
  std::function<std::optional<double>(const Interval&)> value;
  std::string (*show)(double) = nullptr;
  std::optional<double> threshold;
  std::string threshold_name;
  std::optional<double> top;  ///< The scale's maximum. By default it fits the values.
};

/// One figure over the time of the run.
std::string time_chart(const std::vector<Interval>& timeline, const TimeSeries& series);

}  // namespace shard::cli
