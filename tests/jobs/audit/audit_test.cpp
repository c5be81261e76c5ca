#include <algorithm>

#include "jobs/audit/duplicates/near_search.h"
#include "jobs/audit/statistics.h"
#include "support/catch.h"
#include "support/prints.h"

namespace shard::audit {
namespace {

using image::PerceptualHash;

Neighbours search(const std::vector<PerceptualHash>& prints, unsigned threads = 2) {
  const Runtime runtime{.threads = threads};
  Job job(runtime);
  return find_neighbours(job, prints, 16, runtime.memory_bytes);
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
  std::vector<PerceptualHash> prints;
  prints.reserve(3000);
  while (prints.size() < 3000) {
    prints.push_back(prints.size() % 3 == 2
                         ? test::disturbed(prints[rng.below(prints.size())], 2, rng)
                         : test::random_print(rng));
  }
  std::vector<std::uint32_t> expected(prints.size());
  for (std::size_t i = 0; i < prints.size(); ++i) {
    while (prints[expected[i]].distance(prints[i]) > 16) ++expected[i];
  }
  CHECK(search(prints, 1).first == expected);
  CHECK(search(prints, 8).first == expected);
}

TEST_CASE("prints that are all alike, or all in one bucket, take no longer", "[audit]") {
  constexpr std::size_t count = 50'000;
  Rng rng{2};
  std::vector<PerceptualHash> prints(count, test::random_print(rng));
  CHECK(search(prints).first == std::vector<std::uint32_t>(count, 0));

  for (PerceptualHash& print : prints) print.odd = test::random_print(rng).odd;
  CHECK(search(prints).crowded > count * 99 / 100);
}

}  // namespace
}  // namespace shard::audit
