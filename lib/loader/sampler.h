// Sampler: decides which samples a rank takes in an epoch, and in which step.
//
// The decision depends only on the options and the datasets' manifests and indexes, so ranks need
// no communication, and any step can be resumed without reading up to it. Each pool's shuffled
// shards form a SampleRing, from which the rank reads a RankSequence.
#pragma once

#include <shard/loader.h>

#include <limits>
#include <memory>
#include <string_view>

#include "loader/rank_sequence.h"

namespace shard::loading {

struct SamplerOptions {
  std::uint64_t batch_size = 1;
  std::uint64_t rank = 0;
  std::uint64_t world_size = 1;
  Remainder remainder = Remainder::keep;
  bool shuffle = true;
  std::uint64_t seed = 0;
  std::uint64_t window_samples = 1;  ///< Of all pools together.
};

/// Steps of an epoch that ran before the job was resumed at another world size or batch size.
struct EarlierSteps {
  std::uint64_t world_size = 1;
  std::uint64_t batch_size = 1;
  std::uint64_t steps = 0;
};

/// What a batch needs besides the samples that the windows assign to its step.
struct BatchShape {
  std::size_t bucket = 0;
  std::uint64_t padding = 0;  ///< How many of its own samples it repeats.
  /// For a batch that has no sample: the number of the one to repeat.
  std::optional<std::uint64_t> spare;
};

/// Immutable.
class Sampler {
 public:
  static constexpr std::size_t max_streams = 8;  ///< For each pool.
  static constexpr std::uint64_t no_step = std::numeric_limits<std::uint64_t>::max();

  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;
  virtual ~Sampler() = default;

  /// How many places of each pool a rank reads at a time.
  static std::size_t streams(const SamplerOptions& options, std::size_t pools);

  /// After the earlier steps, of which there may then be none. The same on every rank.
  [[nodiscard]] std::uint64_t steps() const { return steps_; }
  /// The rank's samples in those steps, with its padding.
  [[nodiscard]] std::uint64_t samples() const { return samples_; }
  /// How many samples no rank takes, because of Remainder::drop.
  [[nodiscard]] std::uint64_t dropped() const { return dropped_; }
  [[nodiscard]] const std::vector<RankSequence>& sequences() const { return sequences_; }

  /// The window at a position in a pool's sequence, with its `steps`, which may be no_step.
  [[nodiscard]] virtual ShuffleWindow window(std::size_t pool, std::uint64_t position) const = 0;
  /// A position in the pool's sequence before which neither `step` nor a later one takes a sample.
  [[nodiscard]] virtual std::uint64_t begin_of(std::size_t pool, std::uint64_t step) const = 0;
  /// A position in the pool's sequence before which lie all the samples of `step`.
  [[nodiscard]] virtual std::uint64_t end_of(std::size_t pool, std::uint64_t step) const = 0;
  [[nodiscard]] virtual BatchShape shape(std::uint64_t /*step*/) const { return {}; }

 protected:
  Sampler(const std::vector<SamplePool>& pools, const SamplerOptions& options, std::uint64_t epoch);

  /// For one rank that takes everything from a pool, in an epoch without earlier steps.
  [[nodiscard]] SequenceOptions sequence_options(std::size_t pool) const;
  /// Throws a usage Error unless an epoch of `steps` could have stopped after `earlier`.
  static void require_possible(const EarlierSteps& earlier, std::uint64_t steps);

  const std::vector<SamplePool>& pools_;
  SamplerOptions options_;
  std::uint64_t epoch_;
  std::vector<SampleRing> rings_;  ///< By pool, as is `sequences_`.
  std::vector<RankSequence> sequences_;
  std::uint64_t steps_ = 0;
  std::uint64_t samples_ = 0;
  std::uint64_t dropped_ = 0;
};

/// Throws a usage Error if a whole epoch has no steps, or too few samples to give every rank a
/// batch in each. `kind` describes the batches in the message.
void require_usable(std::uint64_t steps, std::uint64_t samples, const SamplerOptions& options,
                    std::string_view kind = {});

/// The steps of a whole epoch of `samples`. Throws Error as require_usable() does.
std::uint64_t count_steps(std::uint64_t samples, const SamplerOptions& options);

/// Each rank takes an equal share of every pool, and a batch has the pools in proportion. `pools`
/// must outlive the sampler. Throws Error if `earlier` is impossible.
std::unique_ptr<Sampler> make_share_sampler(const std::vector<SamplePool>& pools,
                                            const SamplerOptions& options, std::uint64_t epoch,
                                            std::span<const EarlierSteps> earlier = {});

}  // namespace shard::loading
