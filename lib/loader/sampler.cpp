#include "loader/sampler.h"

#include <fmt/format.h>
#include <shard/error.h>

#include <algorithm>
#include <numeric>

#include "base/rng.h"
#include "base/wording.h"
#include "formats/common/bytes.h"

namespace shard::loading {
namespace {

/// What the first `before` of some parts get, if `total` is dealt to them one by one.
std::uint64_t dealt(std::uint64_t total, std::uint64_t parts, std::uint64_t before) {
  return (total / parts * before) + std::min(total % parts, before);
}

}  // namespace

std::uint64_t Sampler::count_steps(std::uint64_t samples, const SamplerOptions& sampler) {
  const std::uint64_t at_once = sampler.batch_size * sampler.world_size;
  const auto refuse = [&](std::string_view why) {
    throw Error(ErrorKind::usage, {},
                fmt::format("{} in batches of {} on {} {}", counted(samples, "sample"),
                            sampler.batch_size, counted(sampler.world_size, "rank"), why));
  };
  if (sampler.remainder == Remainder::drop) {
    if (samples < at_once) refuse("fill no step; lower batch_size, or pass remainder='pad'");
    return samples / at_once;
  }
  const std::uint64_t steps = divide_up(samples, at_once);
  if (sampler.remainder == Remainder::keep && samples / sampler.world_size < steps) {
    refuse("would leave some rank an empty batch; pass remainder='pad' or 'drop'");
  }
  return steps;
}

Sampler::Sampler(const std::vector<std::uint64_t>& shard_samples, const SamplerOptions& sampler,
                 std::uint64_t epoch)
    : options_(sampler), epoch_(epoch), ring_(shard_samples.size()) {
  Rng rng{sampler.seed, epoch};
  std::iota(ring_.begin(), ring_.end(), 0);
  if (sampler.shuffle) rng.shuffle(std::span(ring_));
  std::uint64_t samples = 0;
  for (const std::size_t shard : ring_) ends_.push_back(samples += shard_samples[shard]);

  steps_ = count_steps(samples, sampler);
  const std::uint64_t full = steps_ * sampler.batch_size;
  const std::uint64_t taken = std::min(samples, full * sampler.world_size);
  const std::uint64_t before = dealt(taken, sampler.world_size, sampler.rank);
  // Starting anywhere, so that it is not always a shard's last samples that are dropped.
  arc_begin_ = (sampler.shuffle ? rng.below(samples) : 0) + before;
  arc_samples_ = dealt(taken, sampler.world_size, sampler.rank + 1) - before;
  padding_ = sampler.remainder == Remainder::pad ? full - arc_samples_ : 0;
}

std::uint64_t Sampler::taken_before(std::uint64_t step) const {
  // A rank that has a sample less than others leaves one for its last step.
  return std::min(step * options_.batch_size, arc_samples_ + padding_ - (steps_ - step));
}

std::uint64_t Sampler::own_windows() const {
  return divide_up(arc_samples_, options_.window_samples);
}

std::uint64_t Sampler::windows() const { return own_windows() + (padding_ > 0 ? 1 : 0); }

std::pair<std::uint64_t, std::uint64_t> Sampler::find(std::uint64_t taken) const {
  if (taken >= arc_samples_) return {own_windows(), taken - arc_samples_};
  return {taken / options_.window_samples, taken % options_.window_samples};
}

Window Sampler::window(std::uint64_t number) const {
  Window window{.is_padding = number == own_windows()};
  const std::uint64_t from = std::min(number * options_.window_samples, arc_samples_);
  const std::uint64_t to =
      window.is_padding ? from + padding_ : std::min(from + options_.window_samples, arc_samples_);
  if (window.is_padding) {
    add_ranges(window, 0, arc_begin_ + from, padding_);
  } else {
    const std::size_t strands = options_.shuffle ? max_strands : 1;
    for (std::size_t strand = 0; strand < strands; ++strand) {
      const auto given = [&](std::uint64_t all) {
        return dealt(all, strands, strand + 1) - dealt(all, strands, strand);
      };
      add_ranges(window, strand, arc_begin_ + dealt(arc_samples_, strands, strand) + given(from),
                 given(to) - given(from));
    }
  }
  window.order.resize(to - from);
  std::iota(window.order.begin(), window.order.end(), 0);
  if (options_.shuffle) {
    Rng{options_.seed, epoch_, options_.rank, number}.shuffle(std::span(window.order));
  }
  return window;
}

void Sampler::add_ranges(Window& window, std::size_t strand, std::uint64_t begin,
                         std::uint64_t count) const {
  while (count > 0) {
    begin %= ends_.back();
    const auto i = static_cast<std::size_t>(std::ranges::upper_bound(ends_, begin) - ends_.begin());
    const std::uint64_t here = std::min(count, ends_[i] - begin);
    window.ranges.push_back({strand, ring_[i], begin - (i == 0 ? 0 : ends_[i - 1]), here});
    begin += here;
    count -= here;
  }
}

}  // namespace shard::loading
