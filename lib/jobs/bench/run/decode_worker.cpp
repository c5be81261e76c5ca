// DecodeWorker: decodes queued samples, and copies the pixels to the GPU if there is one.
#include <algorithm>

#include "jobs/bench/run/workers.h"

namespace shard {
namespace {

/// Gathers bytes in a pinned ring of its own, as a loader gathers a batch, and sends them to a GPU.
class BatchSender {
 public:
  explicit BatchSender(const gpu::Gpu& gpu)
      : link_(gpu::make_link(gpu, ring_.slots(), ring_.block_bytes(), ring_.memory())),
        verifier_(*link_, nullptr) {}

  DeviceVerifier& verifier() { return verifier_; }
  [[nodiscard]] std::uint64_t position() const { return verifier_.sent_bytes() + filled_; }

  void append(Bytes bytes) {
    while (!bytes.empty()) {
      const std::span room = make_room(bytes.size());
      std::ranges::copy(bytes.first(room.size()), room.begin());
      bytes = bytes.subspan(room.size());
    }
  }

  void append_zeros(std::uint64_t count) {
    while (count > 0) {
      const std::span room = make_room(count);
      std::ranges::fill(room, std::byte{0});
      count -= room.size();
    }
  }

  void flush() {
    if (filled_ == 0) return;
    verifier_.send(slot_, ring_.slot(slot_).first(filled_));
    slot_ = (slot_ + 1) % ring_.slots();
    filled_ = 0;
  }

 private:
  std::span<std::byte> make_room(std::uint64_t wanted) {
    if (filled_ == ring_.block_bytes()) flush();
    if (filled_ == 0) verifier_.reclaim(slot_);
    const std::span room = ring_.slot(slot_).subspan(
        filled_, std::min<std::uint64_t>(wanted, ring_.block_bytes() - filled_));
    filled_ += room.size();
    return room;
  }

  BlockRing ring_{2, 1 << 20};
  std::unique_ptr<gpu::DeviceLink> link_;
  DeviceVerifier verifier_;
  std::size_t slot_ = 0;
  std::size_t filled_ = 0;
};

class DecodeWorker final : public BenchWorker {
 public:
  DecodeWorker(const BenchSetup& setup, DecodeCounts& counts, const gpu::Gpu* gpu,
               SampleQueue& queue, FairSemaphore& cores)
      : queue_(queue),
        cores_(cores),
        decoder_(setup.processor, counts, setup.devices.decode == Decode::gpu ? gpu : nullptr) {
    if (gpu != nullptr) sender_.emplace(*gpu);
    if (setup.devices.decode == Decode::cpu) stated_bytes_ = setup.options.demand.sample_bytes;
  }

  void run(DeliverySink& sink) override {
    while (!sink.is_stopped()) {
      std::vector<HeldSample> batch = queue_.try_pop(decoder_.batch_bytes());
      if (batch.empty()) {
        // The emulated GPUs may be waiting for the samples in flight.
        if (sender_) sink.resolve_all(sender_->verifier());
        batch = queue_.pop(decoder_.batch_bytes(), sink.stop());
        if (batch.empty()) return;
      }
      forward(batch, decode(batch, sink), sink);
    }
    if (sender_) sink.resolve_all(sender_->verifier());
  }

 private:
  /// Never waits for the emulated GPUs, since other ranks may need the core.
  std::vector<DecodedSample> decode(const std::vector<HeldSample>& batch, DeliverySink& sink) {
    std::vector<DecodedSample> outcomes;
    Stopwatch clock;
    decoder_.begin(batch);
    seconds.decode += clock.seconds();
    const std::scoped_lock core(cores_);
    if (sink.is_stopped()) return outcomes;
    clock.lap();
    for (const HeldSample& sample : batch) {
      const std::uint64_t begin = sender_ ? sender_->position() : 0;
      outcomes.push_back(decoder_.finish(sample, [&](Bytes bytes) {
        if (!sender_) return;
        seconds.decode += clock.lap();
        sender_->append(bytes.first(std::min<std::uint64_t>(bytes.size(), room_after(begin))));
        seconds.gpu_copy += clock.lap();
      }));
      seconds.decode += clock.lap();
      if (!sender_ || outcomes.back().failure) continue;
      if (stated_bytes_) sender_->append_zeros(room_after(begin));
      sink.expect({sample.pass, sample.key, sample.offset, begin, sender_->position(),
                   outcomes.back().link_bytes});
      seconds.gpu_copy += clock.lap();
    }
    return outcomes;
  }

  /// --sample-bytes stands for a crop or a conversion, so exactly that many bytes cross the link.
  [[nodiscard]] std::uint64_t room_after(std::uint64_t begin) const {
    return stated_bytes_.value_or(std::numeric_limits<std::uint64_t>::max()) -
           (sender_->position() - begin);
  }

  void forward(const std::vector<HeldSample>& batch, std::vector<DecodedSample> outcomes,
               DeliverySink& sink) {
    for (std::size_t i = 0; i < outcomes.size(); ++i) {
      if (outcomes[i].failure) {
        sink.reject(*batch[i].pass, std::move(*outcomes[i].failure));
      } else if (!sender_) {
        sink.deliver(*batch[i].pass, 1, outcomes[i].link_bytes);
      }
    }
    if (!sender_) return;
    sender_->flush();
    sink.resolve(sender_->verifier());
  }

  SampleQueue& queue_;
  FairSemaphore& cores_;
  SampleDecoder decoder_;
  std::optional<BatchSender> sender_;
  std::optional<std::uint64_t> stated_bytes_;
};

}  // namespace

std::unique_ptr<BenchWorker> make_decode_worker(const BenchSetup& setup, DecodeCounts& counts,
                                                const gpu::Gpu* gpu, SampleQueue& queue,
                                                FairSemaphore& cores) {
  return std::make_unique<DecodeWorker>(setup, counts, gpu, queue, cores);
}

}  // namespace shard
