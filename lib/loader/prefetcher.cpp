// Splits each shuffle window into chunks, starts their reads, and sorts the samples by step.
#include "loader/prefetcher.h"

#include <array>

#include "loader/memory_plan.h"

namespace shard::loading {
namespace {

/// Reading this much that is not wanted costs about as much as another read.
constexpr std::uint64_t max_unwanted_bytes = 32 << 10;

/// Spreads each pool's samples evenly over the batch, in their own order.
std::vector<SampleRef> interleave_pools(std::vector<std::vector<SampleRef>>& pools) {
  if (pools.size() == 1) return std::move(pools.front());
  std::vector<std::pair<double, SampleRef*>> places;
  for (std::vector<SampleRef>& pool : pools) {
    double before = 0.5;
    for (SampleRef& ref : pool)
      places.emplace_back(ref.is_padding ? 1 : before++ / static_cast<double>(pool.size()), &ref);
  }
  std::ranges::stable_sort(places, {}, &std::pair<double, SampleRef*>::first);
  std::vector<SampleRef> samples;
  samples.reserve(places.size());
  for (const auto& [place, ref] : places) samples.push_back(std::move(*ref));
  return samples;
}

bool is_pending(const std::shared_future<void>& read) {
  return read.valid() && read.wait_for(std::chrono::seconds(0)) != std::future_status::ready;
}

/// Whether a third window fits, and leaves half of the memory for decoding large images.
bool fits_another_window(const LoaderCore& loader) {
  const LoaderCoreOptions& options = loader.options();
  return held_bytes(loader.datasets(), options) / 2 * 3 <=
         options.memory_bytes / (options.decode ? 2 : 1);
}

}  // namespace

Prefetcher::Prefetcher(const LoaderCore& loader, const Sampler& sampler, const EpochStart& start)
    : loader_(loader),
      sampler_(sampler),
      start_(start),
      has_spare_memory_(fits_another_window(loader)),
      readers_(loader.reads()) {
  for (std::size_t pool = 0; pool < sampler.sequences().size(); ++pool)
    pools_.push_back({sampler.begin_of(pool, std::min(start.step, sampler.steps()))});
}

std::vector<SampleRef> Prefetcher::take(std::uint64_t step) {
  std::vector<std::vector<SampleRef>> parts;
  for (std::size_t pool = 0; pool < pools_.size(); ++pool) {
    const RankSequence& sequence = sampler_.sequences()[pool];
    // Usually only half a window ahead, or three windows would be in memory. But if the loop is
    // about to wait for a window, the storage must not fall idle when that window is complete.
    const bool is_starved = has_spare_memory_ && is_pending(pools_[pool].last_read);
    const std::uint64_t ahead = sequence.window_samples() / (is_starved ? 1 : 2);
    const std::uint64_t end = std::min(sampler_.end_of(pool, step) + ahead, sequence.size());
    while (pools_[pool].next < end) begin_window(pool);
    if (auto part = pools_[pool].by_step.extract(step)) parts.push_back(std::move(part.mapped()));
  }
  std::vector<SampleRef> samples = interleave_pools(parts);

  const BatchShape shape = sampler_.shape(step);
  if (shape.spare) samples.emplace_back(fetch(*shape.spare)).is_padding = true;
  for (std::size_t i = 0; i < shape.padding; ++i) {
    SampleRef repeat = samples[i];
    repeat.is_repeat = repeat.is_padding = true;
    repeat.rng = Rng{repeat.rng.next(), 1};
    samples.push_back(std::move(repeat));
  }
  return samples;
}

SampleRef Prefetcher::fetch(std::uint64_t number) {
  const auto [shard, sample] = loader_.datasets().locate(number);
  SampleRef ref;
  begin_chunk(std::array{WantedSample{shard, sample}}, std::nullopt, 1, {&ref, 1});
  ref.is_padding = false;
  return ref;
}

void Prefetcher::begin_window(std::size_t pool) {
  PoolQueue& queue = pools_[pool];
  const ShuffleWindow window = sampler_.window(pool, queue.next);
  queue.next = window.first + window.order.size();

  std::vector<std::uint32_t> slots(window.order.size());
  for (std::uint32_t slot = 0; slot < slots.size(); ++slot) slots[window.order[slot]] = slot;
  std::array<std::vector<WantedSample>, Sampler::max_streams> wanted;
  std::size_t left = 0;
  auto slot = slots.begin();
  for (const SampleRange& range : window.ranges) {
    for (std::uint64_t i = 0; i < range.count; ++i, ++slot) {
      const std::uint64_t step = window.steps[*slot];
      if (step == Sampler::no_step || step < start_.step) continue;
      if (start_.stride > 1 && (step - start_.step) % start_.stride != 0) continue;
      const std::size_t number = loader_.datasets().number_in_index(range.shard, range.first + i);
      wanted.at(range.stream).push_back({range.shard, number, *slot});
      ++left;
    }
  }
  if (left == 0) return;

  std::vector<SampleRef> samples(window.order.size());
  std::array<std::size_t, Sampler::max_streams> begun{};
  // Round-robin over the streams, since the chunks of a compressed stream are read serially.
  for (std::size_t stream = 0; left > 0; stream = (stream + 1) % wanted.size()) {
    const auto rest = std::span(wanted[stream]).subspan(begun[stream]);
    if (rest.empty()) continue;
    const std::size_t count =
        begin_chunk(rest, (pool * Sampler::max_streams) + stream, window.repeat, samples);
    queue.last_read = samples[rest.front().slot].chunk->is_read;
    begun[stream] += count;
    left -= count;
  }
  auto batch = queue.by_step.end();
  for (std::size_t i = 0; i < samples.size(); ++i) {
    if (!samples[i].chunk) continue;
    if (batch == queue.by_step.end() || batch->first != window.steps[i])
      batch = queue.by_step.try_emplace(window.steps[i]).first;
    batch->second.push_back(std::move(samples[i]));
  }
}

std::size_t Prefetcher::begin_chunk(std::span<const WantedSample> wanted,
                                    std::optional<std::size_t> stream, std::uint32_t repeat,
                                    std::span<SampleRef> slots) {
  const WantedSample& first = wanted.front();
  const auto [dataset, shard] = loader_.datasets().place(first.shard);
  const std::shared_ptr<const Catalog>& catalog = loader_.datasets().catalogs()[dataset];
  const ShardEntry& entry = catalog->manifest().shards[shard];
  // A sample of a rare bucket waits long for its batch, and must not hold on to its neighbours.
  const bool is_kept_long = loader_.options().has_buckets();
  // Direct reads do not pass through the core's cache, and larger ones are 5% faster.
  // A store takes as long to answer a request as to send megabytes.
  const std::uint64_t factor = catalog->is_remote() && !loader_.reads()->cache ? 16
                               : loader_.reads()->prefers_direct_io()          ? 2
                                                                               : 1;
  const std::uint64_t most = factor * chunk_samples(entry, entry.samples);
  const std::uint64_t end = first.sample + (is_kept_long ? 1 : most);
  std::uint64_t max_gap = max_unwanted_bytes * entry.samples / (entry.uncompressed_bytes + 1);
  // What `where` leaves out would stay in memory with the window, which does not count it.
  if (!catalog->subsets().empty()) max_gap = std::min<std::uint64_t>(max_gap, 1);
  std::size_t count = 1;
  for (; count < wanted.size(); ++count) {
    const WantedSample& next = wanted[count];
    const std::uint64_t expected = wanted[count - 1].sample + 1;
    if (next.shard != first.shard || next.sample >= end || next.sample < expected ||
        next.sample > expected + max_gap) {
      break;
    }
  }
  const auto chunk = std::make_shared<Chunk>(
      SampleChunk{first.sample, wanted[count - 1].sample + 1 - first.sample}, catalog, dataset,
      shard, is_kept_long);
  readers_.start(chunk, stream);
  for (const WantedSample& sample : wanted.first(count)) {
    // Saved states depend on these seeds.
    const Rng rng{loader_.options().sampler.seed, start_.number, sample.shard, sample.sample,
                  repeat};
    slots[sample.slot] = {chunk, sample.sample, repeat > 0, repeat == 1, rng};
  }
  return count;
}

}  // namespace shard::loading
