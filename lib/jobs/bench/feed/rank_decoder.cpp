// Implements RankDecoder: each task borrows a sender, and waits until its samples are sent.
#include "jobs/bench/feed/rank_decoder.h"

#include <limits>

#include "jobs/bench/feed/loader_feed.h"
#include "loader/labels.h"

namespace shard {
namespace {

/// Samples that are only copied take so little time that small tasks would mostly wait for the GPU.
constexpr std::size_t samples_per_copying_task = 16;

std::vector<std::size_t> intact_samples(const loading::LoadedBatch& batch, std::size_t first,
                                        std::size_t count) {
  std::vector<std::size_t> numbers;
  for (std::size_t i = first; i < first + count; ++i) {
    if (batch.samples[i].fault() == nullptr) numbers.push_back(i);
  }
  return numbers;
}

}  // namespace

RankDecoder::RankDecoder(const RankContext& context, const loading::LoaderCoreOptions& options)
    : context_(context),
      on_gpu_(context.history.feed->cuda_decoders().of_rank(options.sampler.rank)),
      decoder_(on_cpu_, context.history.decoded, options.decode, on_gpu_ != nullptr),
      threads_(options.threads) {
  const BenchSetup& setup = context.setup;
  if (setup.devices.decode == Decode::cpu) stated_bytes_ = setup.options.demand.sample_bytes;
  for (unsigned i = 0; context.gpu != nullptr && i < threads_; ++i)
    senders_.add(std::make_unique<BatchSender>(*context.gpu));
}

StageSeconds RankDecoder::seconds() const {
  const double threads = threads_ + sleeping_threads();
  return {.decode = decode_seconds_ / threads, .gpu_copy = copy_seconds_ / threads};
}

std::size_t RankDecoder::samples_per_task() const {
  if (on_gpu_ != nullptr) return on_gpu_->samples_per_task();
  return on_cpu_ != nullptr ? on_cpu_->samples_per_task() : samples_per_copying_task;
}

unsigned RankDecoder::sleeping_threads() const {
  return on_gpu_ != nullptr ? on_gpu_->sleeping_threads() : 0;
}

void RankDecoder::allocate(loading::LoadedBatch& batch, const loading::Poll& poll) {
  if (on_cpu_ != nullptr) on_cpu_->allocate(batch, poll);
  if (on_gpu_ == nullptr) return;
  const auto work = std::make_shared<DeviceWork>();
  work->batch = {batch.samples, batch.size};
  work->others.resize(batch.samples.size());
  on_gpu_->allocate(work->batch, poll);
  batch.decoding = work;
}

/// Never called for a CUDA decoder's batch, since corrupt samples are kept.
void RankDecoder::copy(const loading::LoadedBatch& from, std::size_t source,
                       loading::LoadedBatch& to, std::size_t target) {
  if (on_cpu_ != nullptr) on_cpu_->copy(from, source, to, target);
}

void RankDecoder::decode(loading::LoadedBatch& batch, std::size_t first, std::size_t count) {
  if (sink_->is_stopped()) return;
  std::vector<std::size_t> numbers = intact_samples(batch, first, count);
  if (on_gpu_ == nullptr) {
    std::vector<DecodedSample> decoded = process(batch, numbers);
    deliver(batch, numbers, decoded);
    return;
  }
  DeviceWork& work = *static_cast<DeviceWork*>(batch.decoding.get());
  const Stopwatch clock;
  on_gpu_->decode(work.batch, first, count);
  decode_seconds_ += clock.seconds();
  // A sample without further images waits for finish(), where one copy serves the whole batch.
  std::erase_if(numbers, [&](std::size_t i) { return count_images(batch.samples[i]) < 2; });
  for (std::size_t i = 0; DecodedSample & decoded : process(batch, numbers))
    work.others[numbers[i++]] = std::move(decoded);
}

void RankDecoder::finish(loading::LoadedBatch& batch) {
  if (on_gpu_ == nullptr || sink_->is_stopped()) return;
  const auto work = std::static_pointer_cast<DeviceWork>(std::exchange(batch.decoding, nullptr));
  const Stopwatch clock;
  on_gpu_->finish(work->batch);
  decode_seconds_ += clock.seconds();
  batch.on_device = std::move(work->batch.on_device);

  const std::vector<std::size_t> intact = intact_samples(batch, 0, batch.samples.size());
  std::vector<std::size_t> unsent = intact;
  std::erase_if(unsent, [&](std::size_t i) { return work->others[i].has_value(); });
  for (std::size_t i = 0; DecodedSample & decoded : process(batch, unsent))
    work->others[unsent[i++]] = std::move(decoded);
  if (sink_->is_stopped()) return;

  std::vector<DecodedSample> all;
  all.reserve(intact.size());
  for (const std::size_t i : intact) {
    decoder_.add_main_image(batch, i, work->batch.samples[i],
                            all.emplace_back(std::move(work->others[i]).value()));
  }
  deliver(batch, intact, all);
}

void RankDecoder::deliver(loading::LoadedBatch& batch, std::span<const std::size_t> numbers,
                          std::span<DecodedSample> decoded) {
  std::vector<SampleOutcome> outcomes;
  outcomes.reserve(decoded.size());
  for (std::size_t i = 0; i < decoded.size(); ++i)
    outcomes.push_back({&batch.samples[numbers[i]], decoded[i].link_bytes, decoded[i].failure});
  context_.history.feed->count(outcomes, *sink_);
  for (const auto& [ref, link_bytes, failure] : outcomes) {
    if (!failure) continue;
    ref->error = std::make_shared<const Error>(ErrorKind::data, failure->where, failure->message);
  }
}

loading::LendingPool<BatchSender>::Loan RankDecoder::take_sender() {
  auto sender = context_.gpu != nullptr ? senders_.take() : nullptr;
  const std::scoped_lock lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
  return sender;
}

std::vector<DecodedSample> RankDecoder::process(loading::LoadedBatch& batch,
                                                std::span<const std::size_t> numbers) {
  std::vector<DecodedSample> decoded;
  if (numbers.empty()) return decoded;
  const auto sender = take_sender();
  try {
    const auto position = [&] { return sender ? sender->position() : 0; };
    std::vector<std::uint64_t> bounds{position()};
    {
      const std::scoped_lock core(context_.cores);
      while (decoded.size() < numbers.size() && !sink_->is_stopped()) {
        decoded.push_back(decode_and_send(sender.get(), batch, numbers[decoded.size()]));
        bounds.push_back(position());
      }
    }
    if (!sender) return decoded;

    const Stopwatch clock;
    const DeviceVerifier& verifier = sender->finish();
    copy_seconds_ += clock.seconds();
    for (std::size_t i = 0; i < decoded.size(); ++i) {
      if (!decoded[i].failure && verifier.is_corrupt(bounds[i], bounds[i + 1]))
        decoded[i].failure = device_mismatch(location_of(batch.samples[numbers[i]]));
    }
    return decoded;
  } catch (...) {
    const std::scoped_lock lock(mutex_);
    failure_ = std::current_exception();
    throw;
  }
}

DecodedSample RankDecoder::decode_and_send(BatchSender* sender, loading::LoadedBatch& batch,
                                           std::size_t number) {
  Stopwatch clock;
  if (on_cpu_ != nullptr) {
    // Python parses the label of a sample that it decodes. A label of text is no damage.
    loading::SampleRef labelled = batch.samples[number];
    loading::parse_label(labelled, context_.history.feed->datasets());
    if (labelled.error) context_.history.decoded.met_text_label = true;
  }
  // --sample-bytes stands for a conversion, so exactly that many bytes cross the link.
  std::uint64_t room = stated_bytes_.value_or(std::numeric_limits<std::uint64_t>::max());
  DecodedSample decoded = decoder_.decode(batch, number, [&](Bytes bytes) {
    if (sender == nullptr) return;
    decode_seconds_ += clock.lap();
    bytes = bytes.first(std::min<std::uint64_t>(bytes.size(), room));
    sender->append(bytes);
    room -= bytes.size();
    copy_seconds_ += clock.lap();
  });
  decode_seconds_ += clock.lap();
  if (sender != nullptr && stated_bytes_ && !decoded.failure) {
    sender->append_zeros(room);
    copy_seconds_ += clock.lap();
  }
  return decoded;
}

}  // namespace shard
