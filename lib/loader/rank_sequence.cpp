// Divides the passes over a ring among ranks, streams and windows.
#include "loader/rank_sequence.h"

#include <numeric>

#include "formats/common/bytes.h"

namespace shard::loading {

RankSequence::RankSequence(const SampleRing& ring, const SequenceOptions& options)
    : ring_(&ring), options_(options) {
  const std::uint64_t end = options.dealt_before + options.dealt;
  std::uint64_t from = options.dealt_before;
  for (std::size_t pass = 0; from < end; ++pass) {
    const std::uint64_t to = std::min(from + ring.passes[pass].size(), end);
    const auto begin_of = [&](std::uint64_t rank) {
      return share_before(to, options.world_size, rank) -
             share_before(from, options.world_size, rank);
    };
    add_share(pass, begin_of(options.rank), begin_of(options.rank + 1) - begin_of(options.rank));
    from = to;
  }
}

void RankSequence::pad(std::uint64_t position, std::uint64_t count) {
  add_share(std::nullopt, position, count);
}

void RankSequence::add_share(std::optional<std::size_t> pass, std::uint64_t begin,
                             std::uint64_t count) {
  if (count == 0) return;
  shares_.push_back({pass, begin, count, size_, windows_});
  size_ += count;
  windows_ += divide_up(count, options_.window_samples);
}

std::uint64_t RankSequence::stream_at(const PassShare& share, std::size_t stream,
                                      std::uint64_t given) const {
  const std::size_t streams = options_.streams;
  return share.begin + share_before(share.count, streams, stream) +
         share_before(given, streams, stream + 1) - share_before(given, streams, stream);
}

std::vector<std::uint32_t> RankSequence::window_order(std::uint64_t number,
                                                      std::uint64_t samples) const {
  std::vector<std::uint32_t> order(samples);
  std::iota(order.begin(), order.end(), 0);
  if (!options_.shuffle) return order;
  // Saved states depend on these seeds.
  Rng{options_.seed, options_.epoch, options_.rank ^ (options_.variant << 32), number}.shuffle(
      std::span(order));
  return order;
}

ShuffleWindow RankSequence::window(std::uint64_t position) const {
  const PassShare& share =
      *std::prev(std::ranges::upper_bound(shares_, position, {}, &PassShare::first));
  if (!share.pass) {
    ShuffleWindow padding{
        .first = share.first, .order = window_order(share.first_window, share.count), .repeat = 1};
    ring_->add_ranges(padding.ranges, 0, share.begin, share.count);
    return padding;
  }
  const RingPass& pass = ring_->passes[*share.pass];
  const std::uint64_t number = (position - share.first) / options_.window_samples;
  const std::uint64_t from = number * options_.window_samples;
  const std::uint64_t to = std::min(from + options_.window_samples, share.count);
  ShuffleWindow window{.first = share.first + from,
                       .order = window_order(share.first_window + number, to - from),
                       .repeat = pass.repeat()};
  for (std::size_t stream = 0; stream < options_.streams; ++stream) {
    const std::uint64_t begin = stream_at(share, stream, from);
    pass.visit(begin, stream_at(share, stream, to) - begin,
               [&](std::uint64_t first, std::uint64_t count) {
                 ring_->add_ranges(window.ranges, stream, first, count);
               });
  }
  return window;
}

void RankSequence::list_unseen(std::uint64_t seen, std::vector<RingPass>& passes) const {
  for (const PassShare& share : shares_) {
    if (seen >= share.first + share.count) continue;
    const RingPass& pass = ring_->passes[share.pass.value()];
    RingPass& unseen = passes[share.pass.value()];
    const std::uint64_t taken = std::max(seen, share.first) - share.first;
    const std::uint64_t number = taken / options_.window_samples;
    // From `from` to `to` is the window that was partly delivered, if there is one.
    const std::uint64_t from = number * options_.window_samples;
    const std::uint64_t to =
        from == taken ? from : std::min(from + options_.window_samples, share.count);
    const std::vector<std::uint32_t> order = window_order(share.first_window + number, to - from);
    std::vector<bool> is_seen(order.size());
    for (const std::uint32_t i : std::span(order).first(taken - from)) is_seen[i] = true;

    std::size_t in_window = 0;
    for (std::size_t stream = 0; stream < options_.streams; ++stream) {
      const std::uint64_t rest = stream_at(share, stream, to);
      for (std::uint64_t at = stream_at(share, stream, from); at < rest; ++at) {
        if (!is_seen[in_window++]) unseen.append(pass, at, 1);
      }
      unseen.append(pass, rest, stream_at(share, stream, share.count) - rest);
    }
  }
}

}  // namespace shard::loading
