#include "load/schedule.h"

#include <fmt/format.h>
#include <shard/error.h>

#include <algorithm>
#include <numeric>

#include "core/dice.h"
#include "core/words.h"
#include "formats/common/bytes.h"

namespace shard::loading {
namespace {

/// What the first `before` of some parts get, if `total` is dealt to them one by one.
std::uint64_t dealt(std::uint64_t total, std::uint64_t parts, std::uint64_t before) {
  return (total / parts * before) + std::min(total % parts, before);
}

}  // namespace

std::uint64_t Schedule::count_steps(std::uint64_t samples, const Sharing& sharing) {
  const std::uint64_t at_once = sharing.batch_size * sharing.world_size;
  const auto refuse = [&](std::string_view why) {
    throw Error(ErrorKind::usage, {},
                fmt::format("{} in batches of {} on {} {}", counted(samples, "sample"),
                            sharing.batch_size, counted(sharing.world_size, "rank"), why));
  };
  if (sharing.remainder == Remainder::drop) {
    if (samples < at_once) refuse("fill no step; lower batch_size, or pass remainder='pad'");
    return samples / at_once;
  }
  const std::uint64_t steps = divide_up(samples, at_once);
  if (sharing.remainder == Remainder::keep && samples / sharing.world_size < steps) {
    refuse("would leave some rank an empty batch; pass remainder='pad' or 'drop'");
  }
  return steps;
}

Schedule::Schedule(const std::vector<std::uint64_t>& shard_samples, const Sharing& sharing,
                   std::uint64_t epoch)
    : sharing_(sharing), epoch_(epoch), ring_(shard_samples.size()) {
  Dice dice{sharing.seed, epoch};
  std::iota(ring_.begin(), ring_.end(), 0);
  if (sharing.shuffle) dice.shuffle(std::span(ring_));
  std::uint64_t samples = 0;
  for (const std::size_t shard : ring_) ends_.push_back(samples += shard_samples[shard]);

  steps_ = count_steps(samples, sharing);
  const std::uint64_t full = steps_ * sharing.batch_size;
  const std::uint64_t taken = std::min(samples, full * sharing.world_size);
  const std::uint64_t before = dealt(taken, sharing.world_size, sharing.rank);
  // Starting anywhere, so that it is not always a shard's last samples that are dropped.
  arc_begin_ = (sharing.shuffle ? dice.below(samples) : 0) + before;
  arc_samples_ = dealt(taken, sharing.world_size, sharing.rank + 1) - before;
  padding_ = sharing.remainder == Remainder::pad ? full - arc_samples_ : 0;
}

std::uint64_t Schedule::taken_before(std::uint64_t step) const {
  // A rank that has a sample less than others leaves one for its last step.
  return std::min(step * sharing_.batch_size, arc_samples_ + padding_ - (steps_ - step));
}

std::uint64_t Schedule::own_windows() const {
  return divide_up(arc_samples_, sharing_.window_samples);
}

std::uint64_t Schedule::windows() const { return own_windows() + (padding_ > 0 ? 1 : 0); }

std::pair<std::uint64_t, std::uint64_t> Schedule::find(std::uint64_t taken) const {
  if (taken >= arc_samples_) return {own_windows(), taken - arc_samples_};
  return {taken / sharing_.window_samples, taken % sharing_.window_samples};
}

Window Schedule::window(std::uint64_t number) const {
  Window window{.is_padding = number == own_windows()};
  const std::uint64_t from = std::min(number * sharing_.window_samples, arc_samples_);
  const std::uint64_t to =
      window.is_padding ? from + padding_ : std::min(from + sharing_.window_samples, arc_samples_);
  if (window.is_padding) {
    add_stretches(window, 0, arc_begin_ + from, padding_);
  } else {
    const std::size_t strands = sharing_.shuffle ? max_strands : 1;
    for (std::size_t strand = 0; strand < strands; ++strand) {
      const auto given = [&](std::uint64_t all) {
        return dealt(all, strands, strand + 1) - dealt(all, strands, strand);
      };
      add_stretches(window, strand, arc_begin_ + dealt(arc_samples_, strands, strand) + given(from),
                    given(to) - given(from));
    }
  }
  window.order.resize(to - from);
  std::iota(window.order.begin(), window.order.end(), 0);
  if (sharing_.shuffle) {
    Dice{sharing_.seed, epoch_, sharing_.rank, number}.shuffle(std::span(window.order));
  }
  return window;
}

void Schedule::add_stretches(Window& window, std::size_t strand, std::uint64_t begin,
                             std::uint64_t count) const {
  while (count > 0) {
    begin %= ends_.back();
    const auto i = static_cast<std::size_t>(std::ranges::upper_bound(ends_, begin) - ends_.begin());
    const std::uint64_t here = std::min(count, ends_[i] - begin);
    window.stretches.push_back({strand, ring_[i], begin - (i == 0 ? 0 : ends_[i - 1]), here});
    begin += here;
    count -= here;
  }
}

}  // namespace shard::loading
