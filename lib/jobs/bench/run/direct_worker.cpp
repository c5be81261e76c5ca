#include <unistd.h>

#include <cerrno>

#include "jobs/bench/run/workers.h"

namespace shard {
namespace {

class DirectWorker final : public BenchWorker {
 public:
  explicit DirectWorker(const WorkerContext& worker)
      : worker_(worker),
        context_(worker.context),
        block_bytes_(worker.tuning.block_bytes),
        link_(gpu::make_link(*worker.gpu, worker.tuning.depth, block_bytes_, {})),
        reader_(context_.route.direct->make_reader(*worker.gpu, link_->device_ring())) {}

  void run(DeliverySink& outlet) override {
    while (!outlet.stop().stop_requested()) {
      const std::optional<std::size_t> number = worker_.shards.next();
      if (!number) break;
      OpenShard opened = open_shard(context_.shape, context_.set.shards[*number]);
      if (opened.direct_refused) context_.direct_refused = true;
      size_ = opened.file->size();
      const int descriptor = dup(opened.file->require_local("cuFile").descriptor());
      if (descriptor < 0) throw io_error(opened.file->name(), "open it", errno);
      reader_->open(File(descriptor, opened.file->name()));
      opened.file.reset();
      if (worker_.reach == LastStage::read) {
        only_read(context_.set.shards[*number], outlet);
      } else {
        replay(*context_.faults.begin(*number, true), outlet);
      }
    }
  }

 private:
  void only_read(const ShardFile& shard, DeliverySink& outlet) {
    for (std::uint64_t at = 0; at < size_ && !outlet.stop().stop_requested(); at += block_bytes_) {
      outlet.count_read(read_block(shard, at, 0), {});
    }
  }

  void replay(ShardPass& visit, DeliverySink& outlet) {
    const std::optional<Index> index =
        size_ == visit.shard.recorded->bytes ? visit.shard.valid_index() : std::nullopt;
    if (!index) {
      explain_on_host(visit);
      visit.finished = true;
      return;
    }
    DeviceVerifier proof(*link_, &*index);
    for (std::size_t block = 0; proof.sent_bytes() < size_ && !outlet.stop().stop_requested();
         ++block) {
      const std::size_t slot = block % worker_.tuning.depth;
      const Stopwatch waiting;
      proof.reclaim(slot);
      seconds.gpu_copy += waiting.seconds();
      const std::size_t bytes = read_block(visit.shard, proof.sent_bytes(), slot);
      proof.check(slot, bytes);
      hand_on(visit, *index, proof, bytes, outlet);
    }
    proof.reclaim_all();
    hand_on(visit, *index, proof, 0, outlet);
    visit.finished = proof.sent_bytes() == size_;
    if (proof.spoiled(0, size_)) explain_on_host(visit);
  }

  std::size_t read_block(const ShardFile& shard, std::uint64_t offset, std::size_t slot) {
    context_.job.checkpoint();
    const gpu::Trace trace("read through cuFile");
    const Stopwatch clock;
    const std::size_t wanted = std::min<std::uint64_t>(block_bytes_, size_ - offset);
    if (reader_->read(offset, round_up(wanted, page_bytes), slot * block_bytes_) != wanted) {
      throw changed_while_read(shard.path, offset);
    }
    seconds.read += clock.seconds();
    context_.job.advance(0, wanted);
    return wanted;
  }

  static void hand_on(ShardPass& visit, const Index& index, const DeviceVerifier& proof,
                      std::uint64_t bytes, DeliverySink& outlet) {
    SampleCounts fresh;
    for (std::size_t sample = visit.counts.intact + visit.counts.damaged;
         sample < index.samples() && index.start_of(sample + 1) <= proof.judged_bytes(); ++sample) {
      ++(proof.spoiled(index.start_of(sample), index.start_of(sample + 1)) ? fresh.damaged
                                                                           : fresh.intact);
    }
    visit.counts += fresh;
    visit.handed_on += fresh.intact;
    outlet.count_read(bytes, fresh);
    outlet.deliver(visit, fresh.intact);
  }

  /// The host's verifier can name a fault, and tell one in the file from one on the way.
  void explain_on_host(ShardPass& visit) {
    const BlockRing ring(2, 256 * page_bytes);
    const SampleCounts counts =
        scan_shard(context_.job, context_.shape, ring, visit.shard, visit.findings, {}).counts;
    if (visit.findings.findings().count(Severity::error) == 0) {
      visit.findings.add(device_mismatch(visit.shard.at()));
      return;
    }
    visit.counts = counts;
    visit.finished = true;
  }

  WorkerContext worker_;
  BenchContext& context_;
  std::size_t block_bytes_;
  std::unique_ptr<gpu::DeviceLink> link_;
  std::unique_ptr<gpu::DirectReader> reader_;
  std::uint64_t size_ = 0;  ///< Of the current shard.
};

}  // namespace

std::unique_ptr<BenchWorker> make_direct_worker(const WorkerContext& worker) {
  return std::make_unique<DirectWorker>(worker);
}

}  // namespace shard
