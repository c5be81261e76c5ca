#include "loader/prefetcher.h"

namespace shard::loading {

Prefetcher::Prefetcher(std::shared_ptr<Loader> loader, const Sampler& schedule, std::uint64_t taken)
    : loader_(std::move(loader)),
      schedule_(schedule),
      readers_({.max_threads = Sampler::max_strands, .abandon_stuck_threads = true}) {
  const auto [window, place] = schedule.find(taken);
  next_window_ = window;
  if (window < schedule.windows()) begin_window(place);
}

SampleRef Prefetcher::next() {
  // Late enough that most of the window before has been let go, or there would be three.
  if (samples_.size() <= loader_->options().sampler.window_samples / 2 &&
      next_window_ < schedule_.windows()) {
    begin_window(0);
  }
  SampleRef pick = std::move(samples_.front());
  samples_.pop_front();
  return pick;
}

SampleRef Prefetcher::fetch(std::uint64_t number) {
  const auto [shard, sample] = loader_->catalog().locate(number);
  SampleRange range{.shard = shard, .first = sample, .count = 1};
  Strand strand;
  return {begin_chunk(range, strand), sample, true};
}

void Prefetcher::begin_window(std::uint64_t skipped) {
  Window window = schedule_.window(next_window_++);
  std::vector<SampleRef> samples(window.order.size());
  std::array<std::deque<std::pair<SampleRange, std::size_t>>, Sampler::max_strands> due;
  std::size_t left = 0;
  for (const SampleRange& range : window.ranges) {
    due.at(range.strand).emplace_back(range, left);
    left += range.count;
  }
  // The strands take turns, since the pieces of a compressed one wait for each other.
  for (std::size_t strand = 0; left > 0; strand = (strand + 1) % due.size()) {
    if (due[strand].empty()) continue;
    auto& [range, place] = due[strand].front();
    const std::shared_ptr<const Chunk> chunk = begin_chunk(range, strands_.at(strand));
    for (std::size_t i = 0; i < chunk->count; ++i) {
      samples[place++] = {chunk, chunk->first + i, window.is_padding};
    }
    left -= chunk->count;
    if (range.count == 0) due[strand].pop_front();
  }
  for (const std::uint32_t place : std::span(window.order).subspan(skipped)) {
    samples_.push_back(std::move(samples[place]));
  }
}

std::shared_ptr<const Chunk> Prefetcher::begin_chunk(SampleRange& range, Strand& strand) {
  const Catalog& catalog = loader_->catalog();
  if (!strand.reader || strand.shard != range.shard) {
    strand = {range.shard, std::make_shared<ChunkReader>(catalog, range.shard)};
  }
  const std::uint64_t count = chunk_samples(catalog.manifest().shards[range.shard], range.count);
  auto chunk = std::make_shared<Chunk>(SampleChunk{range.first, count}, range.shard);
  range.first += count;
  range.count -= count;
  chunk->is_read = readers_.submit([loader = loader_, before = strand, chunk] {
    if (before.last_read.valid() && before.reader->is_serial()) before.last_read.get();
    loader->counters.bytes_read += before.reader->read(*chunk, loader->slabs);
  });
  strand.last_read = chunk->is_read;
  return chunk;
}

}  // namespace shard::loading
