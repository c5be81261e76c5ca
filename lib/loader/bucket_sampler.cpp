// Cuts each bucket's samples into batches, so that every rank gets the same number of them.
#include "loader/bucket_sampler.h"

#include <functional>
#include <numeric>
#include <queue>

#include "formats/common/bytes.h"

namespace shard::loading {
namespace {

using BucketCounts = std::vector<std::uint64_t>;

std::uint64_t batches_for(std::uint64_t samples, const SamplerOptions& options) {
  return options.remainder == Remainder::drop ? samples / options.batch_size
                                              : divide_up(samples, options.batch_size);
}

std::uint64_t steps_of_batches(std::uint64_t batches, const SamplerOptions& options) {
  return options.remainder == Remainder::drop ? batches / options.world_size
                                              : divide_up(batches, options.world_size);
}

std::uint64_t steps_of_buckets(const BucketCounts& counts, const SamplerOptions& options) {
  std::uint64_t batches = 0;
  for (const std::uint64_t count : counts) batches += batches_for(count, options);
  return steps_of_batches(batches, options);
}

std::uint64_t steps_of_epoch(const std::vector<SamplePool>& pools, const BucketTable& table,
                             const SamplerOptions& options) {
  const BucketCounts counts = table.count_samples();
  if (pools.size() == 1) return steps_of_buckets(counts, options);
  // A mix draws other samples in each epoch, so its length must suit the worst case.
  const std::uint64_t samples = table.of_sample.size();
  const auto used = counts.size() - static_cast<std::size_t>(std::ranges::count(counts, 0U));
  const std::uint64_t slack = used * (options.batch_size - 1);
  return steps_of_batches(options.remainder == Remainder::drop
                              ? divide_up(samples - std::min(slack, samples), options.batch_size)
                              : (samples + slack) / options.batch_size,
                          options);
}

/// The sizes of one bucket's batches: full ones, then `last` that share the rest evenly.
struct BucketCut {
  std::uint64_t samples = 0;
  std::uint64_t batches = 0;
  std::uint64_t last = 0;

  /// 0 after the last batch.
  [[nodiscard]] std::uint64_t size_of(std::uint64_t batch, std::uint64_t batch_size) const {
    const std::uint64_t full = batches - last;
    if (batch < full) return batch_size;
    if (batch >= batches) return 0;
    const std::uint64_t rest = samples - (full * batch_size);
    return share_before(rest, last, batch - full + 1) - share_before(rest, last, batch - full);
  }
};

/// Unless samples are dropped, it splits batches until there are `wanted`, or each has one sample.
std::vector<BucketCut> cut_buckets(const BucketCounts& counts, std::uint64_t wanted,
                                   const SamplerOptions& options) {
  std::vector<BucketCut> cuts;
  std::uint64_t batches = 0;
  for (const std::uint64_t count : counts) {
    const bool has_last = count > 0 && options.remainder != Remainder::drop;
    batches += cuts.emplace_back(count, batches_for(count, options), has_last ? 1 : 0).batches;
  }
  for (; batches < wanted; ++batches) {
    BucketCut& fullest = *std::ranges::max_element(cuts, {}, [](const BucketCut& cut) {
      return cut.samples > cut.batches
                 ? static_cast<double>(cut.samples) / static_cast<double>(cut.batches)
                 : 0;
    });
    if (fullest.samples == fullest.batches) break;
    // One more full batch is spread over two, so that the last batches are about half full.
    fullest.last = std::min(fullest.last + 2, ++fullest.batches);
  }
  return cuts;
}

/// A sample in the order of a single rank.
struct SequencedSample {
  std::size_t pool = 0;
  std::uint64_t position = 0;
};

class BucketSampler final : public Sampler {
 public:
  BucketSampler(const std::vector<SamplePool>& pools, const BucketTable& table,
                const SamplerOptions& options, std::uint64_t epoch,
                std::span<const EarlierSteps> earlier)
      : Sampler(pools, options, epoch), table_(table), own_(pools.size()), ends_(pools.size()) {
    std::uint64_t samples = 0;
    for (std::size_t pool = 0; pool < pools.size(); ++pool) {
      is_seen_.emplace_back(sequences_.emplace_back(rings_[pool], sequence_options(pool)).size());
      for (const std::uint64_t count : pools[pool].shard_samples)
        first_samples_.push_back(std::exchange(samples, samples + count));
    }
    for (const EarlierSteps& steps : earlier) mark_seen(steps);
    take_own_batches();
    is_seen_.clear();
  }

  [[nodiscard]] ShuffleWindow window(std::size_t pool, std::uint64_t position) const override {
    ShuffleWindow window = sequences_[pool].window(position);
    window.steps.assign(window.order.size(), no_step);
    for (auto own = std::ranges::lower_bound(own_[pool], window.first, {}, &OwnSample::position);
         own != own_[pool].end() && own->position < window.first + window.order.size(); ++own) {
      window.steps[own->position - window.first] = own->step;
    }
    return window;
  }

  [[nodiscard]] std::uint64_t begin_of(std::size_t pool, std::uint64_t step) const override {
    const auto first =
        std::ranges::find_if(own_[pool], [&](const OwnSample& own) { return own.step >= step; });
    return first == own_[pool].end() ? sequences_[pool].size() : first->position;
  }
  [[nodiscard]] std::uint64_t end_of(std::size_t pool, std::uint64_t step) const override {
    return ends_[pool][step];
  }
  [[nodiscard]] BatchShape shape(std::uint64_t step) const override { return shapes_[step]; }

 private:
  struct OwnSample {
    std::uint64_t position = 0;
    std::uint64_t step = 0;
  };
  using TakeBatch = std::function<void(std::uint64_t rank, std::uint64_t step, std::size_t bucket,
                                       std::span<const SequencedSample>)>;

  /// The buckets of a window's samples, last first.
  [[nodiscard]] std::vector<std::uint16_t> buckets_of(const ShuffleWindow& window) const {
    std::vector<std::uint16_t> read;
    for (const SampleRange& range : window.ranges) {
      const auto buckets = std::span(table_.of_sample)
                               .subspan(first_samples_[range.shard] + range.first, range.count);
      read.insert(read.end(), buckets.begin(), buckets.end());
    }
    std::vector<std::uint16_t> delivered(read.size());
    std::ranges::transform(window.order, delivered.rbegin(),
                           [&](std::uint32_t i) { return read[i]; });
    return delivered;
  }

  /// Calls visit(sample, bucket) for the samples that are left, with the pools evenly interleaved.
  template <class Visit>
  void for_each_unseen(Visit visit) const {
    std::vector<std::uint64_t> positions(pools_.size());
    std::vector<std::vector<std::uint16_t>> buckets(pools_.size());
    using DuePool = std::pair<double, std::size_t>;
    std::priority_queue<DuePool, std::vector<DuePool>, std::greater<>> due;
    const auto schedule = [&](std::size_t pool) {
      const auto done = static_cast<double>(positions[pool]);
      const auto all = static_cast<double>(sequences_[pool].size());
      if (done < all) due.emplace((done + 0.5) / all, pool);
    };
    for (std::size_t pool = 0; pool < pools_.size(); ++pool) schedule(pool);
    while (!due.empty()) {
      const std::size_t pool = due.top().second;
      due.pop();
      const std::uint64_t position = positions[pool]++;
      if (buckets[pool].empty()) buckets[pool] = buckets_of(sequences_[pool].window(position));
      if (!is_seen_[pool][position]) visit(SequencedSample{pool, position}, buckets[pool].back());
      buckets[pool].pop_back();
      schedule(pool);
    }
  }

  /// Counts what is left, and sets `steps_` for it.
  BucketCounts plan_steps(const SamplerOptions& options) {
    const bool is_whole_dataset = !is_resumed_ && pools_.size() == 1;
    BucketCounts counts = is_whole_dataset ? table_.count_samples() : BucketCounts(table_.buckets);
    if (!is_whole_dataset) for_each_unseen([&](SequencedSample, std::size_t at) { ++counts[at]; });
    steps_ =
        is_resumed_ ? steps_of_buckets(counts, options) : steps_of_epoch(pools_, table_, options);
    return counts;
  }

  void for_each_batch(const BucketCounts& counts, const SamplerOptions& options,
                      const TakeBatch& take) const {
    const std::uint64_t wanted = steps_ * options.world_size;
    const std::vector<BucketCut> cuts = cut_buckets(counts, wanted, options);
    std::uint64_t batches = 0;
    for (const BucketCut& cut : cuts) batches += cut.batches;
    batches = std::min(batches, wanted);

    std::vector<std::vector<SequencedSample>> waiting(counts.size());
    std::vector<std::uint64_t> filled(counts.size());
    std::uint64_t number = 0;
    std::uint64_t rank = 0;
    for_each_unseen([&](SequencedSample sample, std::size_t bucket) {
      if (number == batches) return;
      waiting[bucket].push_back(sample);
      if (waiting[bucket].size() != cuts[bucket].size_of(filled[bucket], options.batch_size))
        return;
      while (number == share_before(batches, options.world_size, rank + 1)) ++rank;
      take(rank, number++ - share_before(batches, options.world_size, rank), bucket,
           waiting[bucket]);
      waiting[bucket].clear();
      ++filled[bucket];
    });
  }

  void mark_seen(const EarlierSteps& earlier) {
    SamplerOptions options = options_;
    options.world_size = earlier.world_size;
    options.batch_size = earlier.batch_size;
    const BucketCounts counts = plan_steps(options);
    require_possible(earlier, steps_);
    for_each_batch(counts, options,
                   [&](std::uint64_t, std::uint64_t step, std::size_t, auto batch) {
                     if (step >= earlier.steps) return;
                     for (const SequencedSample& sample : batch)
                       is_seen_[sample.pool][sample.position] = true;
                   });
    is_resumed_ = true;
  }

  void take_own_batches() {
    const BucketCounts counts = plan_steps(options_);
    const std::uint64_t least = options_.remainder == Remainder::pad ? options_.batch_size : 1;
    // What a step gets if there are fewer samples than batches.
    shapes_.assign(steps_, {.bucket = table_.of_sample.front(), .padding = least - 1, .spare = 0});
    samples_ = steps_ * least;
    dropped_ = std::reduce(counts.begin(), counts.end());
    for (std::vector<std::uint64_t>& ends : ends_) ends.resize(steps_);
    for_each_batch(counts, options_,
                   [&](std::uint64_t rank, std::uint64_t step, std::size_t bucket, auto batch) {
                     dropped_ -= batch.size();
                     if (rank != options_.rank) return;
                     const std::uint64_t size = std::max(least, batch.size());
                     shapes_[step] = {.bucket = bucket, .padding = size - batch.size()};
                     samples_ += size - least;
                     for (const SequencedSample& sample : batch) {
                       own_[sample.pool].push_back({sample.position, step});
                       ends_[sample.pool][step] = sample.position + 1;
                     }
                   });
    for (std::vector<OwnSample>& own : own_) std::ranges::sort(own, {}, &OwnSample::position);
  }

  const BucketTable& table_;
  std::vector<std::uint64_t> first_samples_;  ///< By shard.
  std::vector<std::vector<bool>> is_seen_;    ///< By pool and position. Only while planning.
  bool is_resumed_ = false;
  std::vector<std::vector<OwnSample>> own_;       ///< By pool.
  std::vector<std::vector<std::uint64_t>> ends_;  ///< By pool and step.
  std::vector<BatchShape> shapes_;                ///< By step.
};

}  // namespace

std::vector<std::uint64_t> BucketTable::count_samples() const {
  std::vector<std::uint64_t> counts(buckets);
  for (const std::uint16_t bucket : of_sample) ++counts[bucket];
  return counts;
}

std::uint64_t count_bucket_steps(const std::vector<SamplePool>& pools, const BucketTable& table,
                                 const SamplerOptions& options) {
  const std::uint64_t steps = steps_of_epoch(pools, table, options);
  require_usable(steps, table.of_sample.size(), options, " from one bucket each");
  return steps;
}

std::unique_ptr<Sampler> make_bucket_sampler(const std::vector<SamplePool>& pools,
                                             const BucketTable& table,
                                             const SamplerOptions& options, std::uint64_t epoch,
                                             std::span<const EarlierSteps> earlier) {
  return std::make_unique<BucketSampler>(pools, table, options, epoch, earlier);
}

}  // namespace shard::loading
