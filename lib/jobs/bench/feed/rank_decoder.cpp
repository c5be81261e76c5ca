// Implements RankDecoder: each task borrows a thread's state, and waits until its samples are sent.
#include "jobs/bench/feed/rank_decoder.h"

#include <limits>

#include "jobs/bench/feed/loader_feed.h"
#include "loader/labels.h"

namespace shard {

RankDecoder::RankDecoder(const RankContext& context, const loading::LoaderCoreOptions& options)
    : context_(context) {
  const BenchSetup& setup = context.setup;
  const Decode decode = setup.devices.decode;
  if (decode == Decode::cpu) stated_bytes_ = setup.options.demand.sample_bytes;
  for (unsigned i = 0; i < options.threads; ++i) {
    states_.push_back(
        {SampleDecoder(on_cpu_, context.history.decoded,
                       decode == Decode::gpu ? context.gpu : nullptr, options.decode),
         context.gpu != nullptr ? std::make_unique<BatchSender>(*context.gpu) : nullptr});
  }
  for (ThreadState& state : states_) idle_.push_back(&state);
}

StageSeconds RankDecoder::seconds() const {
  StageSeconds mean;
  for (const ThreadState& state : states_) {
    mean.decode += state.seconds.decode / static_cast<double>(states_.size());
    mean.gpu_copy += state.seconds.gpu_copy / static_cast<double>(states_.size());
  }
  return mean;
}

std::size_t RankDecoder::samples_per_task() const {
  return states_.front().decoder.samples_per_task();
}

void RankDecoder::allocate(loading::LoadedBatch& batch, const loading::Poll& poll) {
  if (on_cpu_ != nullptr) on_cpu_->allocate(batch, poll);
}

void RankDecoder::copy(const loading::LoadedBatch& from, std::size_t source,
                       loading::LoadedBatch& to, std::size_t target) {
  if (on_cpu_ != nullptr) on_cpu_->copy(from, source, to, target);
}

void RankDecoder::decode(loading::LoadedBatch& batch, std::size_t first, std::size_t count) {
  std::unique_lock lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
  ThreadState& state = *idle_.back();
  idle_.pop_back();
  lock.unlock();
  try {
    const std::vector<SampleOutcome> outcomes = process(state, batch, first, count);
    context_.history.feed->count(outcomes, *sink_);
    for (const auto& [ref, link_bytes, failure] : outcomes) {
      if (!failure) continue;
      ref->error = std::make_shared<const Error>(ErrorKind::data, failure->where, failure->message);
    }
  } catch (...) {
    lock.lock();
    failure_ = std::current_exception();
    throw;
  }
  lock.lock();
  idle_.push_back(&state);
}

std::vector<SampleOutcome> RankDecoder::process(ThreadState& state, loading::LoadedBatch& batch,
                                                std::size_t first, std::size_t count) {
  std::vector<SampleOutcome> outcomes;
  if (sink_->is_stopped()) return outcomes;
  Stopwatch clock;
  state.decoder.begin(std::span(batch.samples).subspan(first, count));
  state.seconds.decode += clock.seconds();

  const auto position = [&] { return state.sender ? state.sender->position() : 0; };
  std::vector<std::uint64_t> bounds{position()};
  {
    const std::scoped_lock core(context_.cores);
    for (std::size_t i = first; i < first + count && !sink_->is_stopped(); ++i) {
      if (batch.samples[i].fault() != nullptr) continue;
      DecodedSample decoded = decode_and_send(state, batch, i);
      outcomes.push_back({&batch.samples[i], decoded.link_bytes, std::move(decoded.failure)});
      bounds.push_back(position());
    }
  }
  if (!state.sender) return outcomes;

  clock.lap();
  const DeviceVerifier& verifier = state.sender->finish();
  state.seconds.gpu_copy += clock.lap();
  for (std::size_t i = 0; i < outcomes.size(); ++i) {
    if (!outcomes[i].failure && verifier.is_corrupt(bounds[i], bounds[i + 1]))
      outcomes[i].failure = device_mismatch(location_of(*outcomes[i].ref));
  }
  return outcomes;
}

DecodedSample RankDecoder::decode_and_send(ThreadState& state, loading::LoadedBatch& batch,
                                           std::size_t number) const {
  Stopwatch clock;
  if (on_cpu_ != nullptr) {
    // Python parses the label of a sample that it decodes. A label of text is no damage.
    loading::SampleRef labelled = batch.samples[number];
    loading::parse_label(labelled, context_.history.feed->datasets());
    if (labelled.error) context_.history.decoded.met_text_label = true;
  }
  // --sample-bytes stands for a conversion, so exactly that many bytes cross the link.
  std::uint64_t room = stated_bytes_.value_or(std::numeric_limits<std::uint64_t>::max());
  DecodedSample decoded = state.decoder.finish(batch, number, [&](Bytes bytes) {
    if (!state.sender) return;
    state.seconds.decode += clock.lap();
    bytes = bytes.first(std::min<std::uint64_t>(bytes.size(), room));
    state.sender->append(bytes);
    room -= bytes.size();
    state.seconds.gpu_copy += clock.lap();
  });
  state.seconds.decode += clock.lap();
  if (state.sender && stated_bytes_ && !decoded.failure) {
    state.sender->append_zeros(room);
    state.seconds.gpu_copy += clock.lap();
  }
  return decoded;
}

}  // namespace shard
