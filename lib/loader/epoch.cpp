// Queues batches for decoding, waits for them with a timeout, and replaces corrupt samples.
#include "loader/epoch.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/message.h"
#include "base/stopwatch.h"
#include "base/wording.h"
#include "loader/labels.h"

namespace shard::loading {
namespace {

constexpr int replacement_attempts = 100;

void parse_labels(const LoaderCore& loader, LoadedBatch& batch) {
  if (!loader.options().parses_labels) return;
  for (SampleRef& ref : batch.samples) {
    if (ref.fault() == nullptr) parse_label(ref, loader.datasets());
  }
}

}  // namespace

Epoch::Epoch(std::shared_ptr<LoaderCore> loader, const EpochStart& start, Poll poll)
    : loader_(std::move(loader)),
      number_(start.number),
      stride_(start.stride),
      poll_(std::move(poll)),
      sampler_(loader_->make_sampler(start.number, start.earlier)),
      step_(start.step),
      decoders_({.max_threads = loader_->options().threads, .abandon_stuck_threads = true}),
      prefetcher_(*loader_, *sampler_, start) {
  if (steps() == 0 && step_ == 0) loader_->counters.dropped += sampler_->dropped();
}

std::optional<LoadedBatch> Epoch::next() {
  fill_queue();
  if (queue_.empty()) return std::nullopt;
  LoadedBatch batch = await(queue_.front());
  queue_.pop_front();
  loader_->counters.padded +=
      static_cast<std::uint64_t>(std::ranges::count(batch.samples, true, &SampleRef::is_padding));
  if (!loader_->options().keeps_corrupt) replace_corrupt(batch);
  if (step_ + 1 == steps()) loader_->counters.dropped += sampler_->dropped();
  step_ += stride_;
  return batch;
}

void Epoch::fill_queue() {
  const LoaderCoreOptions& options = loader_->options();
  while (queue_.size() <= options.prefetch) {
    const std::uint64_t step = step_ + (queue_.size() * stride_);
    if (step >= steps()) return;
    const image::Size size =
        options.decode ? options.decode->crop.size_of(sampler_->shape(step).bucket) : image::Size();
    queue_.push_back(begin(prefetcher_.take(step), size));
  }
}

Epoch::PendingBatch Epoch::begin(std::vector<SampleRef> samples, image::Size size) {
  PendingBatch pending{std::make_shared<LoadedBatch>(std::move(samples), size)};
  if (loader_->decoder() == nullptr) return pending;
  const Stopwatch since_asked;
  loader_->decoder()->allocate(*pending.batch, [&] {
    poll_();
    if (since_asked.seconds() < loader_->options().timeout_seconds) return;
    throw TimeoutError(ErrorKind::io, {},
                       fmt::format("timed out after {} while waiting for the GPU to finish with an "
                                   "earlier batch. Look for a stuck kernel or collective, or "
                                   "increase timeout=",
                                   duration(since_asked.seconds())));
  });
  decoders_.raise_max_threads(loader_->options().threads + loader_->decoder()->sleeping_threads());
  const std::size_t all = pending.batch->samples.size();
  const std::size_t per_task = loader_->decoder()->samples_per_task();
  const auto undecoded = std::make_shared<std::atomic<std::size_t>>(all);
  for (std::size_t first = 0; first < all; first += per_task) {
    const std::size_t count = std::min(per_task, all - first);
    pending.decodes.push_back(
        decoders_.submit([loader = loader_, batch = pending.batch, undecoded, first, count] {
          for (const SampleRef& ref : std::span(batch->samples).subspan(first, count))
            ref.chunk->is_read.get();
          loader->decoder()->decode(*batch, first, count);
          if ((*undecoded -= count) > 0) return;
          parse_labels(*loader, *batch);
          loader->decoder()->finish(*batch);
        }));
  }
  return pending;
}

LoadedBatch Epoch::await(const PendingBatch& pending) {
  const Stopwatch since_asked;
  const auto wait = [&](const std::shared_future<void>& work, const Chunk& chunk,
                        std::string_view stage) {
    while (work.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) {
      poll_();
      if (since_asked.seconds() < loader_->options().timeout_seconds) continue;
      throw TimeoutError(ErrorKind::io, chunk.catalog->shard(chunk.shard).at(),
                         fmt::format("timed out after {} while {} this shard. Check for slow "
                                     "storage or an overloaded machine, or increase timeout=",
                                     duration(since_asked.seconds()), stage));
    }
    work.get();
  };
  std::vector<SampleRef>& samples = pending.batch->samples;
  Stopwatch clock;
  for (const SampleRef& ref : samples) wait(ref.chunk->is_read, *ref.chunk, "reading");
  loader_->counters.read_seconds += clock.lap();
  // Wait for the last task first, so that one wake-up is usually enough.
  for (std::size_t i = pending.decodes.size(); i-- > 0;) {
    const std::size_t first = i * loader_->decoder()->samples_per_task();
    wait(pending.decodes[i], *samples[first].chunk, "decoding images from");
  }
  if (pending.decodes.empty()) {
    parse_labels(*loader_, *pending.batch);
  } else {
    loader_->counters.decode_seconds += clock.lap();
  }
  return std::move(*pending.batch);
}

void Epoch::replace_corrupt(LoadedBatch& batch) {
  std::vector<std::size_t> intact;
  std::vector<std::size_t> corrupt;
  for (std::size_t i = 0; i < batch.samples.size(); ++i) {
    const Error* error = batch.samples[i].fault();
    (error == nullptr ? intact : corrupt).push_back(i);
    if (error != nullptr) batch.replaced.push_back(*error);
  }
  if (corrupt.empty()) return;
  if (!loader_->options().replaces_corrupt) throw Error(batch.replaced.front());

  const std::optional<LoadedBatch> drawn =
      intact.empty() ? std::optional(draw_replacement(batch.size)) : std::nullopt;
  const LoadedBatch& donor = drawn ? *drawn : batch;
  for (std::size_t i = 0; i < corrupt.size(); ++i) {
    const std::size_t source = drawn ? 0 : intact[i % intact.size()];
    batch.samples[corrupt[i]] = donor.samples[source];
    batch.samples[corrupt[i]].is_repeat = true;
    if (loader_->decoder() != nullptr) loader_->decoder()->copy(donor, source, batch, corrupt[i]);
  }
  count_replaced(batch.replaced);
}

void Epoch::count_replaced(const std::vector<Error>& errors) {
  const std::uint64_t samples = divide_up(sampler_->samples(), stride_);
  const std::optional<double> fraction = loader_->options().max_replaced;
  // Rounded, since 0.29 * 100 is slightly less than 29.
  const std::uint64_t limit =
      fraction ? static_cast<std::uint64_t>((*fraction * static_cast<double>(samples)) + 1e-6)
               : std::min(std::max<std::uint64_t>(samples / 10, 100), divide_up(samples, 2));
  replaced_ += errors.size();
  if (replaced_ > limit) {
    throw make_error(ErrorKind::data, errors.back().where(),
                     message_of(errors.back()) +
                         message(". More than {} of this epoch's {} are corrupt. Run shardcheck on "
                                 "the dataset, or increase <max_replaced>",
                                 with_commas(limit), counted(samples, "sample")));
  }
  loader_->counters.replaced += errors.size();
}

/// For a batch that has no intact sample of its own.
LoadedBatch Epoch::draw_replacement(image::Size size) {
  const SamplerOptions& sampler = loader_->options().sampler;
  Rng rng{sampler.seed, number_, sampler.rank, step_, sampler.batch_size, 0};
  for (int attempt = 1;; ++attempt) {
    LoadedBatch batch =
        await(begin({prefetcher_.fetch(rng.below(loader_->datasets().samples()))}, size));
    const Error* error = batch.samples.front().fault();
    if (error == nullptr) return batch;
    if (attempt == replacement_attempts) {
      throw make_error(
          ErrorKind::data, error->where(),
          message_of(*error) + message(". All {} random samples tried as a replacement are corrupt "
                                       "too. Run shardcheck on the dataset",
                                       attempt));
    }
  }
}

}  // namespace shard::loading
