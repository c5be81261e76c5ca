#include <algorithm>

#include "jobs/bench/run/workers.h"

namespace shard {
namespace {

/// Gathers bytes in a pinned ring of its own, as a loader gathers a batch, and sends them on.
class Sender {
 public:
  explicit Sender(const gpu::Gpu& gpu)
      : link_(gpu::make_link(gpu, ring_.slots(), ring_.block_bytes(), ring_.memory())),
        proof_(*link_, nullptr) {}

  DeviceVerifier& proof() { return proof_; }
  [[nodiscard]] std::uint64_t position() const { return proof_.sent_bytes() + filled_; }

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
    proof_.send(slot_, ring_.slot(slot_).first(filled_));
    slot_ = (slot_ + 1) % ring_.slots();
    filled_ = 0;
  }

 private:
  std::span<std::byte> make_room(std::uint64_t wanted) {
    if (filled_ == ring_.block_bytes()) flush();
    if (filled_ == 0) proof_.reclaim(slot_);
    const std::span room = ring_.slot(slot_).subspan(
        filled_, std::min<std::uint64_t>(wanted, ring_.block_bytes() - filled_));
    filled_ += room.size();
    return room;
  }

  BlockRing ring_{2, 1 << 20};
  std::unique_ptr<gpu::DeviceLink> link_;
  DeviceVerifier proof_;
  std::size_t slot_ = 0;
  std::size_t filled_ = 0;
};

class DecodeWorker final : public BenchWorker {
 public:
  explicit DecodeWorker(const WorkerContext& worker)
      : worker_(worker),
        context_(worker.context),
        decoder_(context_.processor, context_.decoded,
                 context_.route.decode == Decode::gpu ? worker.gpu : nullptr) {
    if (worker.gpu != nullptr) sender_.emplace(*worker.gpu);
    if (context_.route.decode == Decode::cpu) stated_bytes_ = context_.options.demand.sample_bytes;
  }

  void run(DeliverySink& outlet) override {
    while (!outlet.stop().stop_requested()) {
      std::vector<HeldSample> batch = worker_.queue->try_pop(decoder_.batch_bytes());
      if (batch.empty()) {
        finish_sending(outlet);  // the accelerators may be waiting for just those
        batch = worker_.queue->pop(decoder_.batch_bytes(), outlet.stop());
        if (batch.empty()) return;
      }
      hand_on(batch, decode(batch, outlet), outlet);
    }
    finish_sending(outlet);
  }

 private:
  /// Nothing in here waits for the accelerators, since other ranks may need the core.
  std::vector<SampleDecoder::Outcome> decode(const std::vector<HeldSample>& batch,
                                             DeliverySink& outlet) {
    std::vector<SampleDecoder::Outcome> outcomes;
    Stopwatch clock;
    decoder_.begin(batch);
    seconds.decode += clock.seconds();
    const std::scoped_lock core(worker_.cores);
    if (outlet.stop().stop_requested()) return outcomes;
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
      outlet.expect({sample.visit, sample.key, sample.offset, begin, sender_->position(),
                     outcomes.back().link_bytes});
      seconds.gpu_copy += clock.lap();
    }
    return outcomes;
  }

  /// A stated size stands for a crop or a conversion, so just that many bytes cross the link.
  [[nodiscard]] std::uint64_t room_after(std::uint64_t begin) const {
    return stated_bytes_.value_or(std::numeric_limits<std::uint64_t>::max()) -
           (sender_->position() - begin);
  }

  void hand_on(const std::vector<HeldSample>& batch, std::vector<SampleDecoder::Outcome> outcomes,
               DeliverySink& outlet) {
    for (std::size_t i = 0; i < outcomes.size(); ++i) {
      if (outcomes[i].failure) {
        outlet.reject(*batch[i].visit, std::move(*outcomes[i].failure));
      } else if (!sender_) {
        outlet.deliver(*batch[i].visit, 1, outcomes[i].link_bytes);
      }
    }
    if (!sender_) return;
    sender_->flush();
    outlet.settle(sender_->proof());
  }

  void finish_sending(DeliverySink& outlet) {
    if (sender_) outlet.settle_all(sender_->proof());
  }

  WorkerContext worker_;
  BenchContext& context_;
  SampleDecoder decoder_;
  std::optional<Sender> sender_;
  std::optional<std::uint64_t> stated_bytes_;
};

}  // namespace

std::unique_ptr<BenchWorker> make_decode_worker(const WorkerContext& worker) {
  return std::make_unique<DecodeWorker>(worker);
}

}  // namespace shard
