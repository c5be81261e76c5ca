// ShareSampler: gives each rank an equal share of what is left of every pool.
#include <numeric>

#include "formats/common/bytes.h"
#include "loader/sampler.h"

namespace shard::loading {
namespace {

/// If lists of `sizes` are interleaved evenly, how many of the first `taken` items are from `list`.
std::uint64_t taken_from(std::span<const std::uint64_t> sizes, std::size_t list,
                         std::uint64_t taken) {
  std::uint64_t total = std::reduce(sizes.begin(), sizes.end());
  for (std::size_t i = 0; total > 0; ++i) {
    const auto own =
        static_cast<std::uint64_t>(((__uint128_t{taken} * sizes[i]) + (total / 2)) / total);
    if (i == list) return own;
    taken -= own;
    total -= sizes[i];
  }
  return 0;
}

std::uint64_t steps_for(std::uint64_t samples, std::uint64_t global_batch, Remainder remainder) {
  return remainder == Remainder::drop ? samples / global_batch : divide_up(samples, global_batch);
}

/// How the samples that are left are divided at one world size and batch size.
struct Division {
  std::uint64_t world_size = 1;
  std::uint64_t batch_size = 1;
  std::uint64_t variant = 0;
  std::uint64_t steps = 0;
  std::uint64_t left = 0;
  std::uint64_t dealt = 0;
  std::vector<std::uint64_t> dealt_by_pool;
};

/// A rank's part of a Division.
struct RankPart {
  std::vector<std::uint64_t> by_pool;
  std::uint64_t share = 0;
  std::uint64_t padding = 0;
};

class ShareSampler final : public Sampler {
 public:
  ShareSampler(const std::vector<SamplePool>& pools, const SamplerOptions& options,
               std::uint64_t epoch, std::span<const EarlierSteps> earlier)
      : Sampler(pools, options, epoch) {
    for (std::size_t i = 0; i < earlier.size(); ++i) remove_seen(earlier[i], i);
    division_ = divide(options.world_size, options.batch_size, earlier.size());
    sequences_ = sequences_of(division_, options.rank);
    part_ = part_of(division_, sequences_);
    sequences_.front().pad(rings_.front().start() +
                               share_before(division_.dealt, options.world_size, options.rank + 1),
                           part_.padding);
    steps_ = division_.steps;
    samples_ = part_.share + part_.padding;
    dropped_ = division_.left - division_.dealt;
  }

  [[nodiscard]] ShuffleWindow window(std::size_t pool, std::uint64_t position) const override {
    ShuffleWindow window = sequences_[pool].window(position);
    std::uint64_t step = 0;
    for (std::uint64_t after = steps_; after - step > 1;) {
      const std::uint64_t middle = std::midpoint(step, after);
      (begin_of(pool, middle) <= window.first ? step : after) = middle;
    }
    for (; window.steps.size() < window.order.size(); ++step) {
      window.steps.resize(std::min(end_of(pool, step) - window.first, window.order.size()), step);
    }
    return window;
  }

  [[nodiscard]] std::uint64_t begin_of(std::size_t pool, std::uint64_t step) const override {
    return taken_before(division_, part_, pool, step);
  }
  [[nodiscard]] std::uint64_t end_of(std::size_t pool, std::uint64_t step) const override {
    return begin_of(pool, step + 1);
  }

 private:
  [[nodiscard]] Division divide(std::uint64_t world_size, std::uint64_t batch_size,
                                std::size_t changes) const {
    std::vector<std::uint64_t> left;
    left.reserve(rings_.size());
    for (const SampleRing& ring : rings_) left.push_back(ring.samples_left());
    Division division{world_size, batch_size, changes * rings_.size()};
    division.left = std::reduce(left.begin(), left.end());
    division.steps = steps_for(division.left, batch_size * world_size, options_.remainder);
    division.dealt = std::min(division.left, division.steps * batch_size * world_size);
    for (std::size_t pool = 0; pool < left.size(); ++pool)
      division.dealt_by_pool.push_back(taken_from(left, pool, division.dealt));
    return division;
  }

  [[nodiscard]] std::vector<RankSequence> sequences_of(const Division& division,
                                                       std::uint64_t rank) const {
    std::vector<RankSequence> sequences;
    std::uint64_t dealt = 0;
    for (std::size_t pool = 0; pool < rings_.size(); ++pool) {
      SequenceOptions options = sequence_options(pool);
      options.rank = rank;
      options.world_size = division.world_size;
      options.dealt_before = dealt;
      dealt += options.dealt = division.dealt_by_pool[pool];
      options.variant += division.variant;
      sequences.emplace_back(rings_[pool], options);
    }
    return sequences;
  }

  [[nodiscard]] RankPart part_of(const Division& division,
                                 const std::vector<RankSequence>& sequences) const {
    RankPart part;
    for (const RankSequence& sequence : sequences)
      part.share += part.by_pool.emplace_back(sequence.size());
    // After a change of size, there may be too few samples left to give every rank a last batch.
    const std::uint64_t least = options_.remainder == Remainder::pad ? division.batch_size : 1;
    part.padding = std::max(division.steps * least, part.share) - part.share;
    return part;
  }

  /// How many samples a rank takes from `pool` before `step`, which may be the number of steps.
  static std::uint64_t taken_before(const Division& division, const RankPart& part,
                                    std::size_t pool, std::uint64_t step) {
    // A rank with one sample fewer than the others must keep a sample for its last step.
    const std::uint64_t taken =
        std::min(step * division.batch_size, part.share + part.padding - (division.steps - step));
    const std::uint64_t own = std::min(taken, part.share);
    return taken_from(part.by_pool, pool, own) + (pool == 0 ? taken - own : 0);
  }

  /// Takes the samples that any rank saw in the `earlier` steps out of the rings.
  void remove_seen(const EarlierSteps& earlier, std::size_t changes) {
    const Division division = divide(earlier.world_size, earlier.batch_size, changes);
    require_possible(earlier, division.steps);
    std::vector<std::vector<RingPass>> unseen(rings_.size());
    for (std::size_t pool = 0; pool < rings_.size(); ++pool) {
      for (const RingPass& pass : rings_[pool].passes) unseen[pool].emplace_back(pass.repeat());
    }
    for (std::uint64_t rank = 0; rank < earlier.world_size; ++rank) {
      const std::vector<RankSequence> sequences = sequences_of(division, rank);
      const RankPart part = part_of(division, sequences);
      for (std::size_t pool = 0; pool < rings_.size(); ++pool)
        sequences[pool].list_unseen(taken_before(division, part, pool, earlier.steps),
                                    unseen[pool]);
    }
    for (std::size_t pool = 0; pool < rings_.size(); ++pool) {
      // The samples that were to be dropped get another chance.
      std::uint64_t dealt = division.dealt_by_pool[pool];
      for (std::size_t i = 0; i < unseen[pool].size(); ++i) {
        const RingPass& pass = rings_[pool].passes[i];
        const std::uint64_t here = std::min(dealt, pass.size());
        unseen[pool][i].append(pass, here, pass.size() - here);
        dealt -= here;
      }
      std::erase_if(unseen[pool], [](const RingPass& pass) { return pass.size() == 0; });
      rings_[pool].passes = std::move(unseen[pool]);
    }
  }

  Division division_;
  RankPart part_;
};

}  // namespace

std::uint64_t count_steps(std::uint64_t samples, const SamplerOptions& options) {
  const std::uint64_t steps =
      steps_for(samples, options.batch_size * options.world_size, options.remainder);
  require_usable(steps, samples, options);
  return steps;
}

std::unique_ptr<Sampler> make_share_sampler(const std::vector<SamplePool>& pools,
                                            const SamplerOptions& options, std::uint64_t epoch,
                                            std::span<const EarlierSteps> earlier) {
  return std::make_unique<ShareSampler>(pools, options, epoch, earlier);
}

}  // namespace shard::loading
