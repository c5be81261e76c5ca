#include "formats/image/sniff.h"
#include "jobs/bench/run/workers.h"

namespace shard {
namespace {

class ReadWorker final : public BenchWorker {
 public:
  explicit ReadWorker(const WorkerContext& worker)
      : worker_(worker),
        context_(worker.context),
        ring_(worker.tuning.depth, worker.tuning.block_bytes) {
    if (worker.gpu != nullptr && worker.queue == nullptr && worker.reach != LastStage::read) {
      link_ = gpu::make_link(*worker.gpu, ring_.slots(), ring_.block_bytes(), ring_.memory());
    }
  }

  void run(DeliverySink& outlet) override {
    while (!outlet.stop().stop_requested()) {
      const std::optional<std::size_t> number = worker_.shards.next();
      if (!number) break;
      clock_.lap();
      const OpenShard opened = open_shard(context_.shape, context_.set.shards[*number]);
      if (opened.direct_refused) context_.direct_refused = true;
      if (worker_.reach == LastStage::read) {
        only_read(opened.file, outlet);
      } else {
        replay(opened.file, context_.faults.begin(*number, worker_.reach == LastStage::whole_way),
               outlet);
      }
    }
    if (worker_.queue != nullptr) worker_.queue->reader_done();
  }

 private:
  void only_read(const File& file, DeliverySink& outlet) {
    const ShardFile as_stored;
    ShardStream reader(*context_.shape.engine, ring_, as_stored, file);
    while (const auto block = next_block(reader)) {
      outlet.count_read(block->bytes.size(), {});
      if (outlet.stop().stop_requested()) break;
    }
  }

  void replay(const File& file, const std::shared_ptr<ShardPass>& visit, DeliverySink& outlet) {
    std::optional<DeviceVerifier> proof;
    const BlockReader::Reclaim reclaim = [&](std::size_t slot) {
      if (!proof) return;
      seconds.read += clock_.lap();
      proof->reclaim(slot);
      seconds.gpu_copy += clock_.lap();
    };
    ShardStream reader(*context_.shape.engine, ring_, visit->shard, file,
                       link_ ? reclaim : nullptr);
    const SampleConsumer consumer = make_consumer(visit, outlet);
    // This loads the index while the first blocks come.
    ShardVerifier verifier({visit->shard, visit->findings, consumer, context_.job.memory_bytes()});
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

  std::optional<ShardStream::Block> next_block(ShardStream& reader) {
    context_.job.checkpoint();
    const gpu::Trace trace("read");
    std::optional<ShardStream::Block> block = reader.next();
    seconds.read += clock_.lap();
    if (block) context_.job.advance(0, block->stored_bytes);
    return block;
  }

  SampleConsumer make_consumer(const std::shared_ptr<ShardPass>& visit, DeliverySink& outlet) {
    if (worker_.queue != nullptr) {
      return hold_samples(visit, worker_.gpu != nullptr, context_.job.memory_bytes(), held_);
    }
    SampleConsumer consumer;
    if (link_) {
      consumer.take = [visit, &outlet](const ScannedSample& sample) {
        outlet.expect({visit, std::string(sample.key), sample.offset, sample.offset, sample.end});
      };
    }
    if (context_.route.watches_for_images && visit->shard.recorded == nullptr) {
      consumer.wants_payload = [this](const ScannedMember& member) {
        if (image_format_of(member.field)) context_.met_undecoded_image = true;
        return false;
      };
    }
    return consumer;
  }

  void hand_on(ShardPass& visit, std::uint64_t bytes, const SampleCounts& so_far,
               DeliverySink& outlet) {
    const SampleCounts fresh{so_far.intact - seen_.intact, so_far.damaged - seen_.damaged};
    seen_ = so_far;
    visit.handed_on = so_far.intact;
    outlet.count_read(bytes, fresh);
    if (worker_.queue != nullptr) {
      worker_.queue->push(held_, outlet.stop());
    } else if (!link_) {
      outlet.deliver(visit, fresh.intact);
    }
  }

  WorkerContext worker_;
  BenchContext& context_;
  BlockRing ring_;
  std::unique_ptr<gpu::Link> link_;  // after the ring, which its copies read
  Stopwatch clock_;
  SampleCounts seen_;  ///< In the current shard.
  std::vector<HeldSample> held_;
};

}  // namespace

std::unique_ptr<BenchWorker> make_read_worker(const WorkerContext& worker) {
  return std::make_unique<ReadWorker>(worker);
}

}  // namespace shard
