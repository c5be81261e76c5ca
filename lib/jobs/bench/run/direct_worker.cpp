// DirectWorker: reads shards straight into GPU memory through cuFile, and verifies them there.
#include <unistd.h>

#include <cerrno>

#include "jobs/bench/run/workers.h"

namespace shard {
namespace {

class DirectWorker final : public BenchWorker {
 public:
  explicit DirectWorker(const ReaderContext& context)
      : context_(context),
        block_bytes_(context.plan.tuning.block_bytes),
        link_(gpu::make_link(*context.gpu, context.plan.tuning.depth, block_bytes_, {})),
        reader_(setup_.devices.direct->make_reader(*context.gpu, link_->device_ring())) {}

  void run(DeliverySink& sink) override {
    while (const std::optional<std::size_t> number = context_.shards.next(sink.stop())) {
      OpenShard opened = open_shard(setup_.scan, setup_.set.shards[*number]);
      if (opened.direct_refused) history_.direct_refused = true;
      size_ = opened.file->size();
      const int descriptor = dup(opened.file->require_local("cuFile").descriptor());
      if (descriptor < 0) throw io_error(opened.file->name(), "open this file", errno);
      reader_->open(File(descriptor, opened.file->name()));
      opened.file.reset();
      if (context_.plan.last_stage == LastStage::read) {
        read_unverified(setup_.set.shards[*number], sink);
      } else {
        replay(*history_.faults.begin(*number), sink);
      }
    }
  }

 private:
  void read_unverified(const ShardFile& shard, DeliverySink& sink) {
    for (std::uint64_t at = 0; at < size_ && !sink.is_stopped(); at += block_bytes_) {
      sink.count_read(read_block(shard, at, 0), {});
    }
  }

  void replay(ShardPass& pass, DeliverySink& sink) {
    const std::optional<Index> index =
        size_ == pass.shard.recorded->bytes ? pass.shard.valid_index() : std::nullopt;
    if (!index) {
      explain_on_host(pass);
      pass.finished = true;
      return;
    }
    DeviceVerifier verifier(*link_, &*index);
    for (std::size_t block = 0; verifier.sent_bytes() < size_ && !sink.is_stopped(); ++block) {
      const std::size_t slot = block % context_.plan.tuning.depth;
      const Stopwatch waiting;
      verifier.reclaim(slot);
      seconds.gpu_copy += waiting.seconds();
      const std::size_t bytes = read_block(pass.shard, verifier.sent_bytes(), slot);
      verifier.check(slot, bytes);
      forward(pass, *index, verifier, bytes, sink);
    }
    verifier.reclaim_all();
    forward(pass, *index, verifier, 0, sink);
    pass.finished = verifier.sent_bytes() == size_;
    if (verifier.is_corrupt(0, size_)) explain_on_host(pass);
  }

  std::size_t read_block(const ShardFile& shard, std::uint64_t offset, std::size_t slot) {
    setup_.job.checkpoint();
    const gpu::Trace trace("read through cuFile");
    const Stopwatch clock;
    const std::size_t wanted = std::min<std::uint64_t>(block_bytes_, size_ - offset);
    if (reader_->read(offset, round_up(wanted, page_bytes), slot * block_bytes_) != wanted) {
      throw changed_while_read(shard.path, offset);
    }
    seconds.read += clock.seconds();
    setup_.job.advance(0, wanted);
    return wanted;
  }

  static void forward(ShardPass& pass, const Index& index, const DeviceVerifier& verifier,
                      std::uint64_t bytes, DeliverySink& sink) {
    SampleCounts added;
    for (std::size_t sample = pass.counts.intact + pass.counts.damaged;
         sample < index.samples() && index.start_of(sample + 1) <= verifier.checked_bytes();
         ++sample) {
      ++(verifier.is_corrupt(index.start_of(sample), index.start_of(sample + 1)) ? added.damaged
                                                                                 : added.intact);
    }
    pass.counts += added;
    pass.forwarded += added.intact;
    sink.count_read(bytes, added);
    sink.deliver(pass, added.intact);
  }

  /// A scan on the host finds the error, and shows whether the file or the transfer is damaged.
  void explain_on_host(ShardPass& pass) {
    const BlockRing ring(2, 256 * page_bytes);
    const SampleCounts counts =
        scan_shard(setup_.job, setup_.scan, ring, pass.shard, pass.findings, {}).counts;
    if (pass.findings.findings().count(Severity::error) == 0) {
      pass.findings.add(device_mismatch(pass.shard.at()));
      return;
    }
    pass.counts = counts;
    pass.finished = true;
  }

  const ReaderContext context_;
  const BenchSetup& setup_ = context_.setup;
  RunHistory& history_ = context_.history;
  std::size_t block_bytes_;
  std::unique_ptr<gpu::DeviceLink> link_;
  std::unique_ptr<gpu::DirectReader> reader_;
  std::uint64_t size_ = 0;  ///< The size of the current shard.
};

}  // namespace

std::unique_ptr<BenchWorker> make_direct_worker(const ReaderContext& context) {
  return std::make_unique<DirectWorker>(context);
}

}  // namespace shard
