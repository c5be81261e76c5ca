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
      if (worker_.reach == LastStage::read) {
        only_read(context_.set.shards[*number], outlet);
      } else {
        replay(context_.faults.begin(*number, worker_.reach == LastStage::whole_way), outlet);
      }
    }
    if (worker_.queue != nullptr) worker_.queue->reader_done();
  }

 private:
  void only_read(const ShardFile& shard, DeliverySink& outlet) {
    const OpenShard opened = open_shard(context_.shape, shard);
    if (opened.direct_refused) context_.direct_refused = true;
    BlockReader reader(*context_.shape.engine, ring_, *opened.file);
    do {
      context_.job.checkpoint();
      const gpu::Trace trace("read");
      const std::optional<RingBlock> block = reader.next();
      seconds.read += clock_.lap();
      if (!block) break;
      context_.job.advance(0, block->stored_bytes);
      outlet.count_read(block->stored_bytes, {});
    } while (!outlet.stop().stop_requested());
  }

  void replay(const std::shared_ptr<ShardPass>& visit, DeliverySink& outlet) {
    std::optional<DeviceVerifier> proof;
    const BlockReader::Reclaim reclaim = [&](std::size_t slot) {
      if (!proof) return;
      seconds.read += clock_.lap();
      proof->reclaim(slot);
      seconds.gpu_copy += clock_.lap();
    };
    const SampleConsumer consumer = make_consumer(visit, outlet);
    ShardScanner scanner(context_.job, context_.shape, ring_, visit->shard, visit->findings,
                         consumer, link_ ? reclaim : nullptr);
    if (scanner.direct_refused()) context_.direct_refused = true;
    const Index* index = scanner.index();
    if (link_) proof.emplace(*link_, index != nullptr && index->is_own_tar() ? index : nullptr);

    std::optional<gpu::Trace> trace;
    const ShardScanner::BlockHook after_read = [&](const std::optional<RingBlock>& block) {
      trace.reset();
      seconds.read += clock_.lap();
      if (!block) return;
      context_.job.advance(0, block->stored_bytes);
      if (proof && !block->bytes.empty()) proof->send(block->slot, block->bytes);
      seconds.gpu_copy += clock_.lap();
      trace.emplace("verify");
    };
    // When time is up, a shard is read on only if that is needed to name or rule out a fault.
    while (!outlet.stop().stop_requested() || scanner.is_in_doubt()) {
      trace.emplace("read");
      const std::optional<RingBlock> block = scanner.step(after_read);
      trace.reset();
      if (!block) {
        visit->counts = scanner.result().counts;
        visit->finished = true;
      }
      seconds.verify += clock_.lap();
      hand_on(*visit, block ? block->stored_bytes : 0, scanner.so_far(), outlet);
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
  std::unique_ptr<gpu::DeviceLink> link_;  // after the ring, which its copies read
  Stopwatch clock_;
  SampleCounts seen_;  ///< In the current shard.
  std::vector<HeldSample> held_;
};

}  // namespace

std::unique_ptr<BenchWorker> make_read_worker(const WorkerContext& worker) {
  return std::make_unique<ReadWorker>(worker);
}

}  // namespace shard
