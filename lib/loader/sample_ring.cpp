// Shuffles a pool's shards, and maps positions on the ring to samples.
#include "loader/sample_ring.h"

#include <numeric>

namespace shard::loading {

void RingPass::append(std::uint64_t position, std::uint64_t count) {
  if (count == 0) return;
  const PositionRun run{size() + count, position + count};
  if (!runs_.empty() && runs_.back().end_position == position) runs_.pop_back();
  runs_.push_back(run);
}

SampleRing::SampleRing(const SamplePool& pool, bool shuffles, Rng rng)
    : shards_(pool.shard_samples.size()) {
  std::iota(shards_.begin(), shards_.end(), pool.first_shard);
  if (shuffles) rng.shuffle(std::span(shards_));
  std::uint64_t samples = 0;
  for (const std::size_t shard : shards_)
    ends_.push_back(samples += pool.shard_samples[shard - pool.first_shard]);

  for (std::uint64_t drawn = 0; drawn < pool.draws; drawn += samples) {
    // A random start, so that it is not always a shard's last samples that are left out.
    const std::uint64_t start = shuffles ? rng.below(samples) : 0;
    if (drawn == 0) start_ = start;
    const auto repeat = static_cast<std::uint32_t>(drawn == 0 ? 0 : passes.size() + 1);
    passes.emplace_back(repeat).append(start, std::min(samples, pool.draws - drawn));
  }
}

void SampleRing::add_ranges(std::vector<SampleRange>& ranges, std::size_t stream,
                            std::uint64_t position, std::uint64_t count) const {
  while (count > 0) {
    position %= ends_.back();
    const auto i =
        static_cast<std::size_t>(std::ranges::upper_bound(ends_, position) - ends_.begin());
    const std::uint64_t here = std::min(count, ends_[i] - position);
    ranges.push_back({stream, shards_[i], position - (i == 0 ? 0 : ends_[i - 1]), here});
    position += here;
    count -= here;
  }
}

std::uint64_t SampleRing::samples_left() const {
  std::uint64_t total = 0;
  for (const RingPass& pass : passes) total += pass.size();
  return total;
}

}  // namespace shard::loading
