#include <algorithm>

#include "replay/lanes.h"

namespace shard {
namespace {

/// Gathers bytes in a pinned ring of its own, as a loader gathers a batch, and sends them on.
class Sender {
 public:
  explicit Sender(const gpu::Gpu& gpu)
      : link_(gpu::make_link(gpu, ring_.slots(), ring_.block_bytes(), ring_.memory())),
        proof_(*link_, nullptr) {}

  DeviceProof& proof() { return proof_; }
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
  std::unique_ptr<gpu::Link> link_;
  DeviceProof proof_;
  std::size_t slot_ = 0;
  std::size_t filled_ = 0;
};

class DecodeLane final : public ReplayLane {
 public:
  explicit DecodeLane(const Station& station)
      : station_(station),
        rig_(station.rig),
        decoder_(rig_.examiner, rig_.decoded,
                 rig_.route.decode == Decode::gpu ? station.gpu : nullptr) {
    if (station.gpu != nullptr) sender_.emplace(*station.gpu);
    if (rig_.route.decode == Decode::cpu) stated_bytes_ = rig_.options.demand.sample_bytes;
  }

  void run(Outlet& outlet) override {
    while (!outlet.stop().stop_requested()) {
      std::vector<HeldSample> batch = station_.queue->try_pop(decoder_.batch_bytes());
      if (batch.empty()) {
        finish_sending(outlet);  // the accelerators may be waiting for just those
        batch = station_.queue->pop(decoder_.batch_bytes(), outlet.stop());
        if (batch.empty()) return;
      }
      hand_on(batch, decode(batch, outlet), outlet);
    }
    finish_sending(outlet);
  }

 private:
  /// Nothing in here waits for the accelerators, since other ranks may need the core.
  std::vector<SampleDecoder::Outcome> decode(const std::vector<HeldSample>& batch, Outlet& outlet) {
    std::vector<SampleDecoder::Outcome> outcomes;
    Stopwatch clock;
    decoder_.begin(batch);
    seconds.decode += clock.seconds();
    const std::scoped_lock core(station_.cores);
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
               Outlet& outlet) {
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

  void finish_sending(Outlet& outlet) {
    if (sender_) outlet.settle_all(sender_->proof());
  }

  Station station_;
  Rig& rig_;
  SampleDecoder decoder_;
  std::optional<Sender> sender_;
  std::optional<std::uint64_t> stated_bytes_;
};

}  // namespace

std::unique_ptr<ReplayLane> make_decode_lane(const Station& station) {
  return std::make_unique<DecodeLane>(station);
}

}  // namespace shard
