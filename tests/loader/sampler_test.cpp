// Checks that the samplers give all ranks equal steps, and each sample to one rank, also in a mix,
// in buckets, and after changes of the world size and the batch size.
#include <shard/error.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "loader/bucket_sampler.h"
#include "support/catch.h"

namespace shard::loading {
namespace {

struct DrawnSample {
  std::uint64_t number = 0;  ///< Through all shards.
  std::size_t pool = 0;
  std::uint32_t repeat = 0;
};
using DrawnBatch = std::vector<DrawnSample>;

/// Random datasets and options.
struct SamplerCase {
  std::vector<SamplePool> pools;
  std::vector<std::uint64_t> first_samples{0};  ///< By shard, followed by the total.
  std::optional<BucketTable> table;
  SamplerOptions options;
  std::uint64_t epoch = 0;

  SamplerCase(Rng& rng, std::size_t pool_count, bool has_buckets) : pools(pool_count) {
    const std::uint64_t most = rng.below(3) == 0 ? 5 : 60;
    for (SamplePool& pool : pools) {
      pool.first_shard = first_samples.size() - 1;
      pool.shard_samples.resize(1 + rng.below(8));
      for (std::uint64_t& count : pool.shard_samples)
        first_samples.push_back(samples() + (count = 1 + rng.below(most)));
      pool.draws = 1;
    }
    const std::uint64_t favourite = rng.below(pool_count);
    for (std::uint64_t i = pool_count; i < samples(); ++i)
      ++pools[rng.below(2) == 0 ? favourite : rng.below(pool_count)].draws;
    if (has_buckets) {
      table = {1 + rng.below(7), std::vector<std::uint16_t>(samples())};
      for (std::uint16_t& bucket : table->of_sample)
        bucket = static_cast<std::uint16_t>(rng.below(1 + rng.below(table->buckets)));
    }
    options = {.remainder = static_cast<Remainder>(rng.below(3)),
               .shuffle = rng.below(4) > 0,
               .seed = rng.next(),
               .window_samples = 1 + rng.below(70)};
    change_sizes(rng);
    epoch = rng.below(5);
  }

  void change_sizes(Rng& rng) {
    options.batch_size = 1 + rng.below(9);
    options.world_size = 1 + rng.below(7);
  }
  [[nodiscard]] std::uint64_t samples() const { return first_samples.back(); }
  [[nodiscard]] std::uint64_t whole_steps() const {
    return table ? count_bucket_steps(pools, *table, options) : count_steps(samples(), options);
  }
  [[nodiscard]] std::unique_ptr<Sampler> sampler(std::uint64_t rank,
                                                 std::span<const EarlierSteps> earlier) const {
    SamplerOptions own = options;
    own.rank = rank;
    return table ? make_bucket_sampler(pools, *table, own, epoch, earlier)
                 : make_share_sampler(pools, own, epoch, earlier);
  }
};

void add_window(const SamplerCase& given, const Sampler& sampler, std::size_t pool,
                const ShuffleWindow& window, std::vector<DrawnBatch>& batches) {
  std::vector<std::uint64_t> read;
  for (const SampleRange& range : window.ranges) {
    const std::uint64_t first = given.first_samples[range.shard] + range.first;
    if (first + range.count > given.first_samples[range.shard + 1]) FAIL("past the shard's end");
    for (std::uint64_t i = 0; i < range.count; ++i) read.push_back(first + i);
  }
  if (read.size() != window.order.size()) FAIL("the ranges do not match the order");
  for (std::size_t i = 0; i < read.size(); ++i) {
    const std::uint64_t step = window.steps.at(i);
    if (step == Sampler::no_step) continue;
    const std::uint64_t position = window.first + i;
    if (position < sampler.begin_of(pool, step) || position >= sampler.end_of(pool, step))
      FAIL("outside the bounds of its step");
    batches.at(step).push_back({read.at(window.order[i]), pool, window.repeat});
  }
}

/// Also checks each batch's size and bucket.
std::vector<DrawnBatch> batches_of(const SamplerCase& given, const Sampler& sampler) {
  std::vector<DrawnBatch> batches(sampler.steps());
  for (std::size_t pool = 0; pool < given.pools.size(); ++pool) {
    for (std::uint64_t position = 0; position < sampler.sequences()[pool].size();) {
      const ShuffleWindow window = sampler.window(pool, position);
      add_window(given, sampler, pool, window, batches);
      position = window.first + window.order.size();
    }
  }
  const SamplerOptions& options = given.options;
  std::uint64_t samples = 0;
  for (std::uint64_t step = 0; step < sampler.steps(); ++step) {
    const BatchShape shape = sampler.shape(step);
    if (shape.spare) batches[step].push_back({*shape.spare, 0, 1});
    const std::uint64_t size = batches[step].size() + shape.padding;
    const std::uint64_t least = options.remainder == Remainder::keep ? 1 : options.batch_size;
    if (batches[step].empty() || size < least || size > options.batch_size)
      FAIL("a batch of " << size);
    samples += size;
    for (const DrawnSample& sample : batches[step]) {
      if (given.table && given.table->of_sample[sample.number] != shape.bucket) FAIL("two buckets");
    }
  }
  REQUIRE(samples == sampler.samples());
  return batches;
}

/// Runs an epoch on all ranks, with `changes` of size. Returns the samples, padding aside.
std::vector<DrawnSample> run_epoch(SamplerCase& given, std::uint64_t changes, Rng& rng) {
  std::vector<DrawnSample> seen;
  for (std::vector<EarlierSteps> earlier;; given.change_sizes(rng)) {
    const std::unique_ptr<Sampler> first = given.sampler(0, earlier);
    if (earlier.empty()) REQUIRE(first->steps() == given.whole_steps());
    const bool is_last = earlier.size() == changes || first->steps() < 2;
    const std::uint64_t steps = is_last ? first->steps() : 1 + rng.below(first->steps() - 1);
    for (std::uint64_t rank = 0; rank < given.options.world_size; ++rank) {
      const std::vector<DrawnBatch> batches = batches_of(given, *given.sampler(rank, earlier));
      REQUIRE(batches.size() == first->steps());
      for (const DrawnBatch& batch : std::span(batches).first(steps)) {
        std::ranges::copy_if(batch, std::back_inserter(seen),
                             [](const DrawnSample& sample) { return sample.repeat != 1; });
      }
    }
    if (is_last) {
      REQUIRE(seen.size() + first->dropped() == given.samples());
      REQUIRE((first->dropped() == 0 || given.options.remainder == Remainder::drop));
      return seen;
    }
    earlier.push_back({given.options.world_size, given.options.batch_size, steps});
  }
}

void check_epoch(SamplerCase& given, std::uint64_t changes, Rng& rng) {
  const std::vector<DrawnSample> seen = run_epoch(given, changes, rng);
  std::set<std::pair<std::uint64_t, std::uint32_t>> distinct;
  std::vector<std::uint64_t> draws(given.pools.size());
  std::vector<std::uint64_t> firsts(given.pools.size());
  for (const DrawnSample& sample : seen) {
    distinct.emplace(sample.number, sample.repeat);
    ++draws[sample.pool];
    firsts[sample.pool] += sample.repeat == 0 ? 1 : 0;
  }
  REQUIRE(distinct.size() == seen.size());
  if (given.options.remainder == Remainder::drop) {
    const std::uint64_t buckets = given.table ? 2 * given.table->buckets : 0;
    REQUIRE(given.samples() - seen.size() <
            (given.options.world_size + buckets) * given.options.batch_size);
    return;
  }
  for (std::size_t i = 0; i < given.pools.size(); ++i) {
    const SamplePool& pool = given.pools[i];
    REQUIRE(draws[i] == pool.draws);
    REQUIRE(firsts[i] == std::min(pool.draws, std::reduce(pool.shard_samples.begin(),
                                                          pool.shard_samples.end())));
  }
}

TEST_CASE("all ranks take equal steps, and each sample once", "[load]") {
  const bool is_mixed = GENERATE(false, true);
  const bool has_buckets = GENERATE(false, true);
  const std::uint64_t changes = GENERATE(0U, 1U, 3U);
  constexpr int rounds = 250;
  int refused = 0;
  for (std::uint64_t round = 0; round < rounds; ++round) {
    CAPTURE(is_mixed, has_buckets, changes, round);
    Rng rng{round, changes};
    SamplerCase given(rng, is_mixed ? 2 + rng.below(3) : 1, has_buckets);
    try {
      std::ignore = given.whole_steps();
    } catch (const Error&) {
      REQUIRE(given.options.remainder != Remainder::pad);
      ++refused;
      continue;
    }
    check_epoch(given, changes, rng);
  }
  CHECK(refused < rounds / 4);
}

TEST_CASE("every batch of a mix has the pools in proportion", "[load]") {
  Rng rng{1};
  SamplerCase given(rng, 2, false);
  given.pools = {{0, {300}, 700}, {1, {700}, 300}};
  given.first_samples = {0, 300, 1000};
  given.options = {.batch_size = 10, .world_size = 4, .window_samples = 64};
  for (std::uint64_t rank = 0; rank < 4; ++rank) {
    std::uint32_t repeat = 0;
    for (const DrawnBatch& batch : batches_of(given, *given.sampler(rank, {}))) {
      REQUIRE(std::ranges::count(batch, 0U, &DrawnSample::pool) == 7);
      // A pool starts again only once the rank has run out of it.
      for (const DrawnSample& sample : std::span(batch).first(7))
        REQUIRE(std::exchange(repeat, sample.repeat) <= sample.repeat);
    }
  }
}

TEST_CASE("no sample is left out of every epoch", "[load]") {
  Rng rng{1};
  SamplerCase given(rng, 1, false);
  given.pools = {{0, {15}, 15}};
  given.first_samples = {0, 15};
  given.options = {.batch_size = 8, .remainder = Remainder::drop, .window_samples = 4};
  if (GENERATE(false, true)) given.table = {1, std::vector<std::uint16_t>(15)};
  std::set<std::uint64_t> seen;
  for (given.epoch = 0; given.epoch < 20; ++given.epoch) {
    for (const DrawnSample& sample : run_epoch(given, 0, rng)) seen.insert(sample.number);
  }
  CHECK(seen.size() == 15);
}

TEST_CASE("earlier steps that go past the epoch are refused", "[load]") {
  Rng rng{1};
  const SamplerCase given(rng, 1, GENERATE(false, true));
  const std::array earlier{EarlierSteps{1, 1, given.samples()}};
  CHECK_THROWS_AS(given.sampler(0, earlier), Error);
}

}  // namespace
}  // namespace shard::loading
