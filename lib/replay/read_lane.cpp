#include "formats/image/sniff.h"
#include "replay/lanes.h"

namespace shard {
namespace {

class ReadLane final : public ReplayLane {
 public:
  explicit ReadLane(const Station& station)
      : station_(station),
        rig_(station.rig),
        ring_(station.tuning.depth, station.tuning.block_bytes) {
    if (station.gpu != nullptr && station.queue == nullptr && station.reach != Reach::read) {
      link_ = gpu::make_link(*station.gpu, ring_.slots(), ring_.block_bytes(), ring_.memory());
    }
  }

  void run(Outlet& outlet) override {
    while (!outlet.stop().stop_requested()) {
      const std::optional<std::size_t> number = station_.shards.next();
      if (!number) break;
      clock_.lap();
      const OpenShard opened = open_shard(rig_.shape, rig_.set.shards[*number]);
      if (opened.direct_refused) rig_.direct_refused = true;
      if (station_.reach == Reach::read) {
        only_read(opened.file, outlet);
      } else {
        replay(opened.file, rig_.ledger.begin(*number, station_.reach == Reach::whole_way), outlet);
      }
    }
    if (station_.queue != nullptr) station_.queue->reader_done();
  }

 private:
  void only_read(const File& file, Outlet& outlet) {
    const ShardFile as_stored;
    PlainStream reader(*rig_.shape.engine, ring_, as_stored, file);
    while (const auto block = next_block(reader)) {
      outlet.count_read(block->bytes.size(), {});
      if (outlet.stop().stop_requested()) break;
    }
  }

  void replay(const File& file, const std::shared_ptr<Visit>& visit, Outlet& outlet) {
    std::optional<DeviceProof> proof;
    const BlockReader::Reclaim reclaim = [&](std::size_t slot) {
      if (!proof) return;
      seconds.read += clock_.lap();
      proof->reclaim(slot);
      seconds.gpu_copy += clock_.lap();
    };
    PlainStream reader(*rig_.shape.engine, ring_, visit->shard, file, link_ ? reclaim : nullptr);
    const Consumer consumer = make_consumer(visit, outlet);
    // This loads the index while the first blocks come.
    ShardVerifier verifier({visit->shard, visit->findings, consumer, rig_.job.memory_bytes()});
    const Index* index = verifier.index();
    if (link_) proof.emplace(*link_, index != nullptr && index->is_own_tar() ? index : nullptr);

    // When time is up, a shard is read on only if that is needed to name or rule out a fault.
    while (!outlet.stop().stop_requested() || verifier.is_in_doubt()) {
      const auto block = next_block(reader);
      if (block) {
        if (proof && !block->bytes.empty()) proof->send(block->slot, block->bytes);
        seconds.gpu_copy += clock_.lap();
        const gpu::Trace trace("verify");
        verifier.feed(block->bytes);
      } else {
        visit->counts = verifier.finish(reader.end());
        visit->finished = true;
      }
      seconds.verify += clock_.lap();
      hand_on(*visit, block ? block->stored_bytes : 0, verifier.so_far(), outlet);
      if (proof) outlet.settle(*proof);
      clock_.lap();  // waiting for room downstream is no stage's time
      if (!block) break;
    }
    if (!visit->finished) visit->counts = seen_;
    seen_ = {};
    if (!proof) return;
    proof->reclaim_all();
    seconds.gpu_copy += clock_.lap();
    outlet.settle_all(*proof);
  }

  std::optional<PlainStream::Block> next_block(PlainStream& reader) {
    rig_.job.checkpoint();
    const gpu::Trace trace("read");
    std::optional<PlainStream::Block> block = reader.next();
    seconds.read += clock_.lap();
    if (block) rig_.job.advance(0, block->stored_bytes);
    return block;
  }

  Consumer make_consumer(const std::shared_ptr<Visit>& visit, Outlet& outlet) {
    if (station_.queue != nullptr) {
      return hold_samples(visit, station_.gpu != nullptr, rig_.job.memory_bytes(), held_);
    }
    Consumer consumer;
    if (link_) {
      consumer.take = [visit, &outlet](const SeenSample& sample) {
        outlet.expect({visit, std::string(sample.key), sample.offset, sample.offset, sample.end});
      };
    }
    if (rig_.route.watches_for_images && visit->shard.recorded == nullptr) {
      consumer.wants_payload = [this](const SeenMember& member) {
        if (format_of_field(member.field)) rig_.met_undecoded_image = true;
        return false;
      };
    }
    return consumer;
  }

  void hand_on(Visit& visit, std::uint64_t bytes, const SampleCounts& so_far, Outlet& outlet) {
    const SampleCounts fresh{so_far.intact - seen_.intact, so_far.damaged - seen_.damaged};
    seen_ = so_far;
    visit.handed_on = so_far.intact;
    outlet.count_read(bytes, fresh);
    if (station_.queue != nullptr) {
      station_.queue->push(held_, outlet.stop());
    } else if (!link_) {
      outlet.deliver(visit, fresh.intact);
    }
  }

  Station station_;
  Rig& rig_;
  BlockRing ring_;
  std::unique_ptr<gpu::Link> link_;  // after the ring, which its copies read
  Stopwatch clock_;
  SampleCounts seen_;  ///< In the current shard.
  std::vector<HeldSample> held_;
};

}  // namespace

std::unique_ptr<ReplayLane> make_read_lane(const Station& station) {
  return std::make_unique<ReadLane>(station);
}

}  // namespace shard
