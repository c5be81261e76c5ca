// Tests of the audit's statistics and of its near-duplicate search.
#include <algorithm>
#include <cmath>

#include "jobs/audit/duplicates/near_search.h"
#include "jobs/audit/statistics.h"
#include "support/catch.h"
#include "support/perceptual_hashes.h"

namespace shard::audit {
namespace {

using image::PerceptualHash;

Neighbours search(const std::vector<PerceptualHash>& hashes, unsigned threads = 2) {
  const Runtime runtime{.threads = threads};
  Job job(runtime);
  return find_neighbours(job, hashes, 16, runtime.memory_bytes);
}

TEST_CASE("an interval has the limits of the published tables", "[audit]") {
  const auto in_ten_thousandths = [](std::uint64_t hits, std::uint64_t trials) {
    const Estimate found = estimate(hits, trials, 0.95);
    return std::pair(std::lround(found.low * 1e4), std::lround(found.high * 1e4));
  };
  CHECK(in_ten_thousandths(0, 10) == std::pair(0L, 3085L));
  CHECK(in_ten_thousandths(5, 10) == std::pair(1871L, 8129L));
  CHECK(in_ten_thousandths(10, 10) == std::pair(6915L, 10'000L));
  CHECK(in_ten_thousandths(10, 100) == std::pair(490L, 1762L));
  CHECK(in_ten_thousandths(50'000'000, 100'000'000) == std::pair(4999L, 5001L));
  CHECK(sample_size(1'000'000'000, 0.5, 0.05, 0.95) == 385);
  CHECK(sample_size(1000, 0.5, 0.05, 0.95) == 278);
  CHECK(sample_size(1'000'000'000, 0, 0.05, 0.95) == 73);
  CHECK(sample_size(3, 0.5, 0.01, 0.99) == 3);
}

TEST_CASE("an interval is exact to nine digits, also for rare faults", "[audit]") {
  const auto is_close = [](double found, double exact) {
    return std::abs(found / exact - 1) < 1e-9;
  };
  CHECK(is_close(estimate(10, 100, 0.95).low, 0.0490046892215));
  CHECK(is_close(estimate(10, 100, 0.95).high, 0.17622259774));
  // With no hit, or only hits, the limit has a closed form.
  CHECK(is_close(estimate(0, 1'000'000, 0.99).high, -std::expm1(std::log(0.005) / 1e6)));
  CHECK(is_close(estimate(20, 20, 0.9).low, std::pow(0.05, 1.0 / 20)));
}

TEST_CASE("the interval of a draw covers the true rate as often as it says", "[audit]") {
  constexpr std::uint64_t population = 20'000;
  constexpr std::uint64_t draws = 1000;
  const std::uint64_t faulty = GENERATE(10U, 200U, 2000U, 10'000U);
  const std::uint64_t size = GENERATE(20U, 300U);
  CAPTURE(faulty, size);
  const double truth = static_cast<double>(faulty) / population;
  std::uint64_t covered = 0;
  for (std::uint64_t seed = 0; seed < draws; ++seed) {
    // The faults lie together at the end, as in a cut shard.
    const std::vector<std::uint64_t> drawn = draw(size, population, seed);
    const auto hits = drawn.end() - std::ranges::lower_bound(drawn, population - faulty);
    const Estimate found = estimate(static_cast<std::uint64_t>(hits), drawn.size(), 0.95);
    covered += found.low <= truth && truth <= found.high ? 1 : 0;
  }
  // Two standard deviations of the simulation are allowed for.
  CHECK(covered >= 936);
}

TEST_CASE("the search finds what comparing all pairs finds, on any threads", "[audit]") {
  Rng rng{1};
  std::vector<PerceptualHash> hashes;
  hashes.reserve(3000);
  while (hashes.size() < 3000) {
    hashes.push_back(hashes.size() % 3 == 2
                         ? test::perturbed(hashes[rng.below(hashes.size())], 2, rng)
                         : test::random_hash(rng));
  }
  std::vector<std::uint32_t> expected(hashes.size());
  for (std::size_t i = 0; i < hashes.size(); ++i) {
    while (hashes[expected[i]].distance(hashes[i]) > 16) ++expected[i];
  }
  CHECK(search(hashes, 1).first == expected);
  CHECK(search(hashes, 8).first == expected);
}

TEST_CASE("hashes that are all alike, or all in one bucket, take no longer", "[audit]") {
  constexpr std::size_t count = 50'000;
  Rng rng{2};
  std::vector<PerceptualHash> hashes(count, test::random_hash(rng));
  CHECK(search(hashes).first == std::vector<std::uint32_t>(count, 0));

  for (PerceptualHash& hash : hashes) hash.odd = test::random_hash(rng).odd;
  CHECK(search(hashes).crowded > count * 99 / 100);
}

}  // namespace
}  // namespace shard::audit
