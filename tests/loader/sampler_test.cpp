// Checks that the Sampler gives all ranks equal steps, and each sample to one rank.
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
struct RankShare {
  Counts samples;
  std::uint64_t padded = 0;
};

RankShare share_of(const Counts& shards, const Sampler& sampler) {
  Counts starts(shards.size());
  std::exclusive_scan(shards.begin(), shards.end(), starts.begin(), std::uint64_t{0});
  RankShare share;
  for (std::uint64_t number = 0; number < sampler.windows(); ++number) {
    const ShuffleWindow window = sampler.window(number);
    Counts read;
    for (const SampleRange& range : window.ranges) {
      if (range.first + range.count > shards[range.shard]) FAIL("past the shard's end");
      read.resize(read.size() + range.count);
      std::iota(read.end() - static_cast<std::ptrdiff_t>(range.count), read.end(),
                starts[range.shard] + range.first);
    }
    for (std::uint64_t position = 0; position < window.order.size(); ++position) {
      if (sampler.find(share.samples.size()) != std::pair(number, position)) FAIL("not found");
      share.samples.push_back(read.at(window.order[position]));
    }
    if (window.is_padding) share.padded += window.order.size();
  }
  return share;
}

void require_proper_batches(const Sampler& sampler, const SamplerOptions& options,
                            std::size_t taken) {
  REQUIRE(sampler.taken_before(sampler.steps()) == taken);
  const std::uint64_t least = options.remainder == Remainder::keep ? 1 : options.batch_size;
  for (std::uint64_t step = 0; step < sampler.steps(); ++step) {
    const std::uint64_t size = sampler.taken_before(step + 1) - sampler.taken_before(step);
    if (size < least || size > options.batch_size) FAIL("a batch of " << size);
  }
}

/// How often each sample is seen, padding aside.
Counts count_occurrences(const Counts& shards, SamplerOptions options, std::uint64_t epoch) {
  Counts seen(std::reduce(shards.begin(), shards.end()));
  for (options.rank = 0; options.rank < options.world_size; ++options.rank) {
    const Sampler sampler(shards, options, epoch);
    REQUIRE(sampler.steps() == Sampler::count_steps(seen.size(), options));
    const RankShare share = share_of(shards, sampler);
    require_proper_batches(sampler, options, share.samples.size());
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
    const SamplerOptions options{.batch_size = 1 + rng.below(9),
                                 .world_size = 1 + rng.below(9),
                                 .remainder = static_cast<Remainder>(rng.below(3)),
                                 .shuffle = rng.below(4) > 0,
                                 .seed = round,
                                 .window_samples = 1 + rng.below(70)};
    CAPTURE(round);
    try {
      const Counts seen = count_occurrences(shards, options, rng.below(5));
      const std::uint64_t dropped = options.remainder == Remainder::drop
                                        ? seen.size() % (options.batch_size * options.world_size)
                                        : 0;
      REQUIRE(std::ranges::max(seen) == 1);
      REQUIRE(std::reduce(seen.begin(), seen.end()) == seen.size() - dropped);
    } catch (const Error&) {
      REQUIRE(options.remainder != Remainder::pad);
      ++refused;
    }
  }
  CHECK(refused < 500);
}

TEST_CASE("no sample is dropped in every epoch", "[load]") {
  const SamplerOptions options{.batch_size = 8, .remainder = Remainder::drop, .window_samples = 4};
  std::set<std::uint64_t> seen;
  for (std::uint64_t epoch = 0; epoch < 20; ++epoch) {
    const RankShare share = share_of({15}, Sampler({15}, options, epoch));
    seen.insert(share.samples.begin(), share.samples.end());
  }
  CHECK(seen.size() == 15);
}

}  // namespace
}  // namespace shard::loading
