#include "loader/sampler.h"

#include <shard/error.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "base/rng.h"
#include "support/catch.h"

namespace shard::loading {
namespace {

using Counts = std::vector<std::uint64_t>;

/// A rank's samples, numbered through the shards, and how many of the last are padding.
struct Share {
  Counts samples;
  std::uint64_t padded = 0;
};

Share share_of(const Counts& shards, const Sampler& schedule) {
  Counts starts(shards.size());
  std::exclusive_scan(shards.begin(), shards.end(), starts.begin(), std::uint64_t{0});
  Share share;
  for (std::uint64_t number = 0; number < schedule.windows(); ++number) {
    const Window window = schedule.window(number);
    Counts read;
    for (const SampleRange& range : window.ranges) {
      if (range.first + range.count > shards[range.shard]) FAIL("past the shard's end");
      read.resize(read.size() + range.count);
      std::iota(read.end() - static_cast<std::ptrdiff_t>(range.count), read.end(),
                starts[range.shard] + range.first);
    }
    for (std::uint64_t place = 0; place < window.order.size(); ++place) {
      if (schedule.find(share.samples.size()) != std::pair(number, place)) FAIL("not found");
      share.samples.push_back(read.at(window.order[place]));
    }
    if (window.is_padding) share.padded += window.order.size();
  }
  return share;
}

void require_proper_batches(const Sampler& schedule, const SamplerOptions& sampler,
                            std::size_t taken) {
  REQUIRE(schedule.taken_before(schedule.steps()) == taken);
  const std::uint64_t least = sampler.remainder == Remainder::keep ? 1 : sampler.batch_size;
  for (std::uint64_t step = 0; step < schedule.steps(); ++step) {
    const std::uint64_t size = schedule.taken_before(step + 1) - schedule.taken_before(step);
    if (size < least || size > sampler.batch_size) FAIL("a batch of " << size);
  }
}

/// How often each sample is seen, padding aside.
Counts count_sightings(const Counts& shards, SamplerOptions sampler, std::uint64_t epoch) {
  Counts seen(std::reduce(shards.begin(), shards.end()));
  for (sampler.rank = 0; sampler.rank < sampler.world_size; ++sampler.rank) {
    const Sampler schedule(shards, sampler, epoch);
    REQUIRE(schedule.steps() == Sampler::count_steps(seen.size(), sampler));
    const Share share = share_of(shards, schedule);
    require_proper_batches(schedule, sampler, share.samples.size());
    for (std::size_t i = 0; i + share.padded < share.samples.size(); ++i) ++seen[share.samples[i]];
  }
  return seen;
}

TEST_CASE("all ranks take equal steps, and each sample once", "[load]") {
  Rng rng{1};
  int refused = 0;
  for (std::uint64_t round = 0; round < 3000; ++round) {
    Counts shards(1 + rng.below(12));
    for (std::uint64_t& samples : shards) samples = 1 + rng.below(round % 2 == 0 ? 5 : 90);
    const SamplerOptions sampler{.batch_size = 1 + rng.below(9),
                                 .world_size = 1 + rng.below(9),
                                 .remainder = static_cast<Remainder>(rng.below(3)),
                                 .shuffle = rng.below(4) > 0,
                                 .seed = round,
                                 .window_samples = 1 + rng.below(70)};
    CAPTURE(round);
    try {
      const Counts seen = count_sightings(shards, sampler, rng.below(5));
      const std::uint64_t dropped = sampler.remainder == Remainder::drop
                                        ? seen.size() % (sampler.batch_size * sampler.world_size)
                                        : 0;
      REQUIRE(std::ranges::max(seen) == 1);
      REQUIRE(std::reduce(seen.begin(), seen.end()) == seen.size() - dropped);
    } catch (const Error&) {
      REQUIRE(sampler.remainder != Remainder::pad);
      ++refused;
    }
  }
  CHECK(refused < 500);
}

TEST_CASE("no sample is dropped in every epoch", "[load]") {
  const SamplerOptions sampler{.batch_size = 8, .remainder = Remainder::drop, .window_samples = 4};
  std::set<std::uint64_t> seen;
  for (std::uint64_t epoch = 0; epoch < 20; ++epoch) {
    const Share share = share_of({15}, Sampler({15}, sampler, epoch));
    seen.insert(share.samples.begin(), share.samples.end());
  }
  CHECK(seen.size() == 15);
}

}  // namespace
}  // namespace shard::loading
