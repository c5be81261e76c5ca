// RankDecoder: the BatchDecoder of one rank, which also copies each sample to the rank's GPU.
#pragma once

#include "jobs/bench/feed/batch_sender.h"
#include "jobs/bench/feed/sample_ledger.h"
#include "jobs/bench/run/workers.h"

namespace shard {

/// The Loader's own decoder does the work on the CPU. This adds nvJPEG, the copy to the GPU and the
/// clocks. It counts each sample as soon as it is done, so that a slow node has a rate before it
/// has a batch. Thread-safe.
class RankDecoder final : public loading::BatchDecoder {
 public:
  /// Allocates and pins the memory of `options.threads` threads. Throws Error.
  RankDecoder(const RankContext& context, const loading::LoaderCoreOptions& options);

  /// Call before the first batch. Once the sink is stopped, decode() does nothing.
  void deliver_to(DeliverySink& sink) { sink_ = &sink; }
  /// For one thread, on average. Call after the last batch.
  [[nodiscard]] StageSeconds seconds() const;

  [[nodiscard]] std::size_t samples_per_task() const override;
  void allocate(loading::LoadedBatch& batch, const loading::Poll& poll) override;
  void decode(loading::LoadedBatch& batch, std::size_t first, std::size_t count) override;
  void copy(const loading::LoadedBatch& from, std::size_t source, loading::LoadedBatch& to,
            std::size_t target) override;

 private:
  /// What one thread needs for itself.
  struct ThreadState {
    SampleDecoder decoder;
    std::unique_ptr<BatchSender> sender;  ///< Null if the samples stay on the host.
    StageSeconds seconds;
  };

  std::vector<SampleOutcome> process(ThreadState& state, loading::LoadedBatch& batch,
                                     std::size_t first, std::size_t count);
  DecodedSample decode_and_send(ThreadState& state, loading::LoadedBatch& batch,
                                std::size_t number) const;

  const RankContext context_;
  DeliverySink* sink_ = nullptr;
  loading::CpuBatchDecoder* on_cpu_ = context_.on_cpu.get();
  std::optional<std::uint64_t> stated_bytes_;
  std::vector<ThreadState> states_;

  std::mutex mutex_;
  std::vector<ThreadState*> idle_;
  std::exception_ptr failure_;  ///< A state that failed is never idle again.
};

}  // namespace shard
