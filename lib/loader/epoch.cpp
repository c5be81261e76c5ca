#include "loader/epoch.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/stopwatch.h"
#include "base/wording.h"

namespace shard::loading {
namespace {

constexpr std::size_t pictures_per_task = 4;
constexpr int stand_in_attempts = 100;

std::vector<std::uint64_t> shard_samples(const Catalog& catalog) {
  std::vector<std::uint64_t> counts;
  counts.reserve(catalog.manifest().shards.size());
  for (const ShardEntry& shard : catalog.manifest().shards) counts.push_back(shard.samples);
  return counts;
}

const Error* fault_of(const SampleRef& pick) {
  return pick.fault ? pick.fault.get() : pick.chunk->fault(pick.sample);
}

std::span<std::byte> picture_of(const Batch& batch, std::size_t number, std::size_t bytes) {
  return batch.buffer ? batch.buffer->span().subspan(number * bytes, bytes)
                      : std::span<std::byte>();
}

}  // namespace

Epoch::Epoch(std::shared_ptr<Loader> loader, std::uint64_t number, std::uint64_t first_step,
             Poll poll)
    : loader_(std::move(loader)),
      number_(number),
      poll_(std::move(poll)),
      schedule_(shard_samples(loader_->catalog()), loader_->options().sampler, number),
      step_(std::min(first_step, schedule_.steps())),
      decoders_({.max_threads = loader_->options().threads, .abandon_stuck_threads = true}),
      prefetcher_(loader_, schedule_, schedule_.taken_before(step_)) {}

std::optional<Batch> Epoch::next() {
  look_ahead();
  if (ahead_.empty()) return std::nullopt;
  Batch batch = await(ahead_.front());
  ahead_.pop_front();
  loader_->counters.padded +=
      static_cast<std::uint64_t>(std::ranges::count(batch.samples, true, &SampleRef::is_repeat));
  replace_faults(batch);
  ++step_;
  return batch;
}

void Epoch::look_ahead() {
  const std::uint64_t end = std::min(step_ + 1 + loader_->options().prefetch, schedule_.steps());
  for (std::uint64_t step = step_ + ahead_.size(); step < end; ++step) {
    std::vector<SampleRef> samples(schedule_.taken_before(step + 1) - schedule_.taken_before(step));
    for (SampleRef& pick : samples) pick = prefetcher_.next();
    ahead_.push_back(begin(std::move(samples)));
  }
}

Epoch::Pending Epoch::begin(std::vector<SampleRef> samples) {
  Pending pending{std::make_shared<Batch>(std::move(samples))};
  if (!loader_->options().framing) return pending;
  pending.batch->buffer = loader_->batch_buffers.take();
  const std::size_t count = pending.batch->samples.size();
  for (std::size_t first = 0; first < count; first += pictures_per_task) {
    pending.parts.push_back(
        decoders_.submit([loader = loader_, batch = pending.batch, epoch = number_, first, count] {
          for (std::size_t i = first; i < std::min(first + pictures_per_task, count); ++i) {
            SampleRef& pick = batch->samples[i];
            pick.chunk->is_read.get();
            if (fault_of(pick) != nullptr) continue;
            loader->decode(pick, epoch, picture_of(*batch, i, loader->picture_bytes()));
          }
        }));
  }
  return pending;
}

Batch Epoch::await(const Pending& pending) {
  const Stopwatch since_asked;
  const auto wait = [&](const std::shared_future<void>& work, const Chunk& chunk,
                        std::string_view stage) {
    while (work.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) {
      poll_();
      if (since_asked.seconds() < loader_->options().timeout_seconds) continue;
      throw TimeoutError(
          ErrorKind::io, loader_->catalog().shard(chunk.shard).at(),
          fmt::format("{} it has kept a batch waiting for {}; look into that, or raise "
                      "timeout=",
                      stage, duration(since_asked.seconds())));
    }
    work.get();
  };
  const std::vector<SampleRef>& samples = pending.batch->samples;
  Stopwatch clock;
  for (const SampleRef& pick : samples) wait(pick.chunk->is_read, *pick.chunk, "reading");
  loader_->counters.read_seconds += clock.lap();
  // From the last, so that one wake-up is enough.
  for (std::size_t i = pending.parts.size(); i-- > 0;) {
    wait(pending.parts[i], *samples[i * pictures_per_task].chunk, "decoding from");
  }
  if (!pending.parts.empty()) loader_->counters.decode_seconds += clock.lap();
  return std::move(*pending.batch);
}

void Epoch::replace_faults(Batch& batch) {
  std::vector<std::size_t> sound;
  std::vector<std::size_t> faulty;
  for (std::size_t i = 0; i < batch.samples.size(); ++i) {
    const Error* fault = fault_of(batch.samples[i]);
    (fault == nullptr ? sound : faulty).push_back(i);
    if (fault != nullptr) batch.replaced.push_back(*fault);
  }
  if (faulty.empty()) return;
  if (!loader_->options().replaces) throw Error(batch.replaced.front());

  const std::optional<Batch> drawn = sound.empty() ? std::optional(draw_stand_in()) : std::nullopt;
  const Batch& giver = drawn ? *drawn : batch;
  const std::size_t bytes = loader_->picture_bytes();
  for (std::size_t i = 0; i < faulty.size(); ++i) {
    const std::size_t given = drawn ? 0 : sound[i % sound.size()];
    batch.samples[faulty[i]] = giver.samples[given];
    batch.samples[faulty[i]].is_repeat = true;
    std::ranges::copy(picture_of(giver, given, bytes), picture_of(batch, faulty[i], bytes).begin());
  }
  loader_->counters.replaced += faulty.size();
}

/// For a batch that has no sound sample of its own.
Batch Epoch::draw_stand_in() {
  const SamplerOptions& sampler = loader_->options().sampler;
  Rng rng{sampler.seed, number_, sampler.rank, step_, sampler.batch_size, 0};
  for (int attempt = 1;; ++attempt) {
    Batch batch = await(begin({prefetcher_.fetch(rng.below(loader_->catalog().samples()))}));
    const Error* fault = fault_of(batch.samples.front());
    if (fault == nullptr) return batch;
    if (attempt == stand_in_attempts) {
      throw Error(ErrorKind::data, fault->where(),
                  fmt::format("{}. None of {} samples drawn to replace others is sound either",
                              as_finding(*fault, "").message, attempt));
    }
  }
}

}  // namespace shard::loading
