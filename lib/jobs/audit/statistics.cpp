// Binomial intervals and sample sizes through Boost.Math, and Floyd's sampling.
#include "jobs/audit/statistics.h"

#include <algorithm>
#include <boost/math/special_functions/beta.hpp>
#include <boost/math/special_functions/erf.hpp>
#include <cmath>
#include <numbers>
#include <set>

#include "base/rng.h"

namespace shard::audit {
namespace {

/// Without promotion to long double, whose width differs between CPUs and which is slow to compile.
constexpr boost::math::policies::policy<boost::math::policies::promote_double<false>> in_double;

/// The rate at which `hits` or more have the probability `tail`.
double lower_limit(std::uint64_t hits, std::uint64_t trials, double tail) {
  if (hits == 0) return 0;
  return boost::math::ibeta_inv(static_cast<double>(hits), static_cast<double>(trials - hits + 1),
                                tail, in_double);
}

}  // namespace

Estimate estimate(std::uint64_t hits, std::uint64_t trials, double confidence) {
  if (trials == 0) return {};
  const double tail = (1 - confidence) / 2;
  return {static_cast<double>(hits) / static_cast<double>(trials), lower_limit(hits, trials, tail),
          1 - lower_limit(trials - hits, trials, tail)};
}

std::uint64_t sample_size(std::uint64_t population, double expected, double margin,
                          double confidence) {
  if (population == 0) return 0;
  // Clamped, so that an observed rate of zero still asks for some samples.
  const double rate = std::clamp(expected, margin, 1 - margin);
  const double deviations = std::numbers::sqrt2 * boost::math::erf_inv(confidence, in_double);
  const double unbounded = rate * (1 - rate) * std::pow(deviations / margin, 2);
  const double size = unbounded / (1 + ((unbounded - 1) / static_cast<double>(population)));
  return std::min(static_cast<std::uint64_t>(std::ceil(size)), population);
}

std::vector<std::uint64_t> draw(std::uint64_t count, std::uint64_t population, std::uint64_t seed) {
  // Floyd's algorithm, which needs one random number for each draw.
  Rng rng{seed, population};
  std::set<std::uint64_t> drawn;
  for (std::uint64_t last = population - std::min(count, population); last < population; ++last) {
    if (!drawn.insert(rng.below(last + 1)).second) drawn.insert(last);
  }
  return {drawn.begin(), drawn.end()};
}

}  // namespace shard::audit
