#include "jobs/audit/statistics.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <set>

#include "base/rng.h"

namespace shard::audit {
namespace {

/// Where a rising function reaches `goal`.
double solve(double low, double high, double goal, const auto& function) {
  for (int step = 0; step < 50; ++step) {
    const double middle = (low + high) / 2;
    (function(middle) < goal ? low : high) = middle;
  }
  return (low + high) / 2;
}

double log_factorial(double n) {
  int sign = 0;
  return lgamma_r(n + 1, &sign);
}

/// The chance of `hits` or more, at a rate of `hits / trials` at most. The terms only fall from
/// there, and fade within a few standard deviations.
double upper_tail(double hits, double trials, double rate) {
  double term =
      std::exp(log_factorial(trials) - log_factorial(hits) - log_factorial(trials - hits) +
               (hits * std::log(rate)) + ((trials - hits) * std::log1p(-rate)));
  double sum = 0;
  while (term > sum * 1e-13) {
    sum += term;
    term *= (trials - hits) / (hits + 1) * rate / (1 - rate);
    ++hits;
  }
  return sum;
}

double lower_limit(std::uint64_t hit_count, std::uint64_t trial_count, double tail) {
  if (hit_count == 0) return 0;
  const auto hits = static_cast<double>(hit_count);
  const auto trials = static_cast<double>(trial_count);
  return solve(0, hits / trials, tail, [&](double rate) { return upper_tail(hits, trials, rate); });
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
  // That no error has been seen yet is no reason to look at nothing.
  const double rate = std::clamp(expected, margin, 1 - margin);
  const double deviations =
      solve(0, 10, confidence, [](double z) { return std::erf(z / std::numbers::sqrt2); });
  const double unbounded = rate * (1 - rate) * std::pow(deviations / margin, 2);
  const double size = unbounded / (1 + ((unbounded - 1) / static_cast<double>(population)));
  return std::min(static_cast<std::uint64_t>(std::ceil(size)), population);
}

std::vector<std::uint64_t> draw(std::uint64_t count, std::uint64_t population, std::uint64_t seed) {
  // Floyd's way, which needs one throw for each.
  Rng rng{seed, population};
  std::set<std::uint64_t> drawn;
  for (std::uint64_t last = population - std::min(count, population); last < population; ++last) {
    if (!drawn.insert(rng.below(last + 1)).second) drawn.insert(last);
  }
  return {drawn.begin(), drawn.end()};
}

}  // namespace shard::audit
