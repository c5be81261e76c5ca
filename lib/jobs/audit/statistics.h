// The statistics of random samples: confidence intervals, sample sizes and the draw itself.
#pragma once

#include <shard/audit.h>

namespace shard::audit {

/// The rate with its Clopper-Pearson interval, which reaches `confidence` even for rare faults in
/// few trials.
Estimate estimate(std::uint64_t hits, std::uint64_t trials, double confidence);

/// How many of `population` to draw, so that a rate near `expected` is known to within `margin`.
std::uint64_t sample_size(std::uint64_t population, double expected, double margin,
                          double confidence);

/// `count` different numbers below `population`, or all of them, in order.
std::vector<std::uint64_t> draw(std::uint64_t count, std::uint64_t population, std::uint64_t seed);

}  // namespace shard::audit
