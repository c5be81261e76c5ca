// ReadWorker: reads shards into a ring in host memory, verifies them and forwards their samples.
#include "formats/media/kind.h"
#include "jobs/bench/run/workers.h"

namespace shard {
namespace {

class ReadWorker final : public BenchWorker {
 public:
  explicit ReadWorker(const ReaderContext& context)
      : context_(context), ring_(context.plan.tuning.depth, context.plan.tuning.block_bytes) {
    if (context.gpu != nullptr && context.plan.last_stage != LastStage::read) {
      link_ = gpu::make_link(*context.gpu, ring_.slots(), ring_.block_bytes(), ring_.memory());
    }
  }

  void run(DeliverySink& sink) override {
    while (const std::optional<std::size_t> number = context_.shards.next(sink.stop())) {
      clock_.lap();
      if (context_.plan.last_stage == LastStage::read) {
        read_unverified(setup_.set.shards[*number], sink);
      } else {
        replay(history_.faults.begin(*number), sink);
      }
    }
  }

 private:
  void read_unverified(const ShardFile& shard, DeliverySink& sink) {
    const OpenShard opened = open_shard(setup_.scan, shard);
    if (opened.direct_refused) history_.direct_refused = true;
    BlockReader reader(*setup_.scan.engine, ring_, *opened.file);
    do {
      setup_.job.checkpoint();
      const gpu::Trace trace("read");
      const std::optional<RingBlock> block = reader.next();
      seconds.read += clock_.lap();
      if (!block) break;
      setup_.job.advance(0, block->stored_bytes);
      sink.count_read(block->stored_bytes, {});
    } while (!sink.is_stopped());
  }

  void replay(const std::shared_ptr<ShardPass>& pass, DeliverySink& sink) {
    std::optional<DeviceVerifier> verifier;
    const BlockReader::Reclaim reclaim = [&](std::size_t slot) {
      if (!verifier) return;
      seconds.read += clock_.lap();
      verifier->reclaim(slot);
      seconds.gpu_copy += clock_.lap();
    };
    const SampleConsumer consumer = make_consumer(pass, sink);
    ShardScanner scanner(setup_.job, setup_.scan, ring_, pass->shard, pass->findings, consumer,
                         link_ ? reclaim : nullptr);
    if (scanner.direct_refused()) history_.direct_refused = true;
    const Index* index = scanner.index();
    if (link_) verifier.emplace(*link_, index != nullptr && index->is_own_tar() ? index : nullptr);

    std::optional<gpu::Trace> trace;
    const ShardScanner::BlockHook after_read = [&](const std::optional<RingBlock>& block) {
      trace.reset();
      seconds.read += clock_.lap();
      if (!block) return;
      setup_.job.advance(0, block->stored_bytes);
      if (verifier && !block->bytes.empty()) verifier->send(block->slot, block->bytes);
      seconds.gpu_copy += clock_.lap();
      trace.emplace("verify");
    };
    // When time is up, reading continues only if needed to identify or rule out damage.
    while (!sink.is_stopped() || scanner.is_in_doubt()) {
      trace.emplace("read");
      const std::optional<RingBlock> block = scanner.step(after_read);
      trace.reset();
      if (!block) {
        pass->counts = scanner.result().counts;
        pass->finished = true;
      }
      seconds.verify += clock_.lap();
      forward(*pass, block ? block->stored_bytes : 0, scanner.so_far(), sink);
      if (verifier) sink.resolve(*verifier);
      clock_.lap();  // waiting for room downstream counts for no stage
      if (!block) break;
    }
    if (!pass->finished) pass->counts = seen_;
    seen_ = {};
    if (!verifier) return;
    verifier->reclaim_all();
    seconds.gpu_copy += clock_.lap();
    sink.resolve_all(*verifier);
  }

  SampleConsumer make_consumer(const std::shared_ptr<ShardPass>& pass, DeliverySink& sink) {
    SampleConsumer consumer;
    if (link_) {
      consumer.verifies_payloads = true;  // on the GPU
      consumer.take = [pass, &sink](const ScannedSample& sample) {
        sink.expect({pass, std::string(sample.key), sample.offset, sample.offset, sample.end});
      };
    }
    if (setup_.devices.watches_for_images && pass->shard.recorded == nullptr) {
      consumer.wants_payload = [this](const ScannedMember& member) {
        if (media_kind(member.field) == MediaKind::image) history_.met_undecoded_image = true;
        return false;
      };
    }
    return consumer;
  }

  void forward(ShardPass& pass, std::uint64_t bytes, const SampleCounts& so_far,
               DeliverySink& sink) {
    const SampleCounts added{so_far.intact - seen_.intact, so_far.damaged - seen_.damaged};
    seen_ = so_far;
    pass.forwarded = so_far.intact;
    sink.count_read(bytes, added);
    if (!link_) sink.deliver(pass, added.intact);
  }

  const ReaderContext context_;
  const BenchSetup& setup_ = context_.setup;
  RunHistory& history_ = context_.history;
  BlockRing ring_;
  std::unique_ptr<gpu::DeviceLink> link_;  // after the ring, since copies read from it
  Stopwatch clock_;
  SampleCounts seen_;  ///< In the current shard.
};

}  // namespace

std::unique_ptr<BenchWorker> make_read_worker(const ReaderContext& context) {
  return std::make_unique<ReadWorker>(context);
}

}  // namespace shard
