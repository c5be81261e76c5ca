// What the samplers share: the rings, and the size of each pool's windows.
#include "loader/sampler.h"

#include "base/message.h"
#include "base/wording.h"

namespace shard::loading {

Sampler::Sampler(const std::vector<SamplePool>& pools, const SamplerOptions& options,
                 std::uint64_t epoch)
    : pools_(pools), options_(options), epoch_(epoch) {
  for (std::size_t pool = 0; pool < pools.size(); ++pool) {
    rings_.emplace_back(pools[pool], options.shuffle,
                        pool == 0 ? Rng{options.seed, epoch} : Rng{options.seed, epoch, pool});
  }
}

std::size_t Sampler::streams(const SamplerOptions& options, std::size_t pools) {
  // Each stream keeps a file open.
  return options.shuffle ? std::clamp<std::size_t>(8 * max_streams / pools, 1, max_streams) : 1;
}

SequenceOptions Sampler::sequence_options(std::size_t pool) const {
  std::uint64_t draws = 0;
  for (const SamplePool& each : pools_) draws += each.draws;
  const auto window =
      static_cast<std::uint64_t>(__uint128_t{options_.window_samples} * pools_[pool].draws / draws);
  return {.dealt = pools_[pool].draws,
          .window_samples = std::max<std::uint64_t>(window, 1),
          .streams = streams(options_, pools_.size()),
          .shuffle = options_.shuffle,
          .seed = options_.seed,
          .epoch = epoch_,
          .variant = pool};
}

void Sampler::require_possible(const EarlierSteps& earlier, std::uint64_t steps) {
  require_usage(earlier.steps < steps,
                "the state is at step {}, but its epoch has only {} steps. Load a state as "
                "state_dict() returned it",
                earlier.steps, steps);
}

void require_usable(std::uint64_t steps, std::uint64_t samples, const SamplerOptions& options,
                    std::string_view kind) {
  const auto require = [&](bool holds, std::string_view why) {
    require_usage(holds, "{} in batches of {}{} on {} {}", counted(samples, "sample"),
                  options.batch_size, kind, counted(options.world_size, "rank"), why);
  };
  require(steps > 0,
          "cannot fill one batch on every rank. Lower batch_size, or pass remainder='pad'");
  require(options.remainder == Remainder::pad || samples / options.world_size >= steps,
          samples < options.world_size ? "would give some rank an empty batch. Pass remainder='pad'"
                                       : "would give some rank an empty batch. Raise batch_size, "
                                         "or pass remainder='pad' or 'drop'");
}

}  // namespace shard::loading
