// RankDecoder: the BatchDecoder of one rank, which also copies each sample to the rank's GPU.
#pragma once

#include "jobs/bench/feed/batch_sender.h"
#include "jobs/bench/feed/sample_ledger.h"
#include "jobs/bench/run/workers.h"
#include "loader/cuda/lending_pool.h"

namespace shard {

/// The Loader's own decoders do the work. This adds the verified copy to the GPU and the clocks.
/// It counts each sample as soon as it is done, so that a slow node has a rate before it has a
/// batch. With a CUDA decoder, a sample is done only with its batch. Thread-safe.
class RankDecoder final : public loading::BatchDecoder {
 public:
  /// Allocates and pins the memory of `options.threads` threads. Throws Error.
  RankDecoder(const RankContext& context, const loading::LoaderCoreOptions& options);

  /// Call before the first batch. Once the sink is stopped, decode() and finish() do nothing.
  void deliver_to(DeliverySink& sink) { sink_ = &sink; }
  /// For one thread, on average. Call after the last batch.
  [[nodiscard]] StageSeconds seconds() const;

  [[nodiscard]] std::size_t samples_per_task() const override;
  [[nodiscard]] unsigned sleeping_threads() const override;
  void allocate(loading::LoadedBatch& batch, const loading::Poll& poll) override;
  void decode(loading::LoadedBatch& batch, std::size_t first, std::size_t count) override;
  void finish(loading::LoadedBatch& batch) override;
  void copy(const loading::LoadedBatch& from, std::size_t source, loading::LoadedBatch& to,
            std::size_t target) override;

 private:
  /// A batch's `decoding`, if there is a CUDA decoder.
  struct DeviceWork {
    /// A copy for the CUDA decoder, any of whose tasks may take any sample.
    loading::LoadedBatch batch;
    std::vector<std::optional<DecodedSample>> others;  ///< By sample: all but its main image.
  };

  /// Decodes these samples on the CPU, and waits until they are verified on the GPU. The result is
  /// shorter if the sink has stopped.
  std::vector<DecodedSample> process(loading::LoadedBatch& batch,
                                     std::span<const std::size_t> numbers);
  DecodedSample decode_and_send(BatchSender* sender, loading::LoadedBatch& batch,
                                std::size_t number);
  void deliver(loading::LoadedBatch& batch, std::span<const std::size_t> numbers,
               std::span<DecodedSample> decoded);
  /// Waits for one. Throws what an earlier sender threw, since that one may be in any state.
  loading::LendingPool<BatchSender>::Loan take_sender();

  const RankContext context_;
  DeliverySink* sink_ = nullptr;
  loading::CpuBatchDecoder* on_cpu_ = context_.on_cpu.get();
  loading::BatchDecoder* on_gpu_;  ///< Null unless this rank decodes on a GPU.
  SampleDecoder decoder_;
  unsigned threads_;
  std::optional<std::uint64_t> stated_bytes_;
  loading::LendingPool<BatchSender> senders_;  ///< Empty if the samples stay on the host.
  std::atomic<double> decode_seconds_ = 0;
  std::atomic<double> copy_seconds_ = 0;

  std::mutex mutex_;
  std::exception_ptr failure_;
};

}  // namespace shard
