// CudaDecoders: for `--decode gpu`, the decoder of a Loader with device="cuda" on each GPU.
#pragma once

#include "jobs/bench/feed/loader_plan.h"

namespace shard {

/// All runs share them, as a Loader's epochs do, so no run is timed while nvJPEG starts.
class CudaDecoders {
 public:
  /// None.
  CudaDecoders() = default;
  /// Starts a decoder for each of the plan's ranks that has a GPU. Throws Error.
  CudaDecoders(const BenchSetup& setup, const loading::DatasetList& datasets,
               const LoaderPlan& plan);

  [[nodiscard]] std::size_t size() const { return decoders_.size(); }
  /// Null if that rank decodes only on the CPU.
  [[nodiscard]] loading::BatchDecoder* of_rank(std::size_t rank) const {
    return rank < size() ? decoders_[rank].get() : nullptr;
  }
  /// How many batches each decoder has memory for.
  [[nodiscard]] std::size_t queued_batches() const { return queued_batches_; }

  /// The images that nvJPEG refused or failed on. `jpeg` names each back end in use.
  [[nodiscard]] loading::DecoderCounters counters() const;

 private:
  std::vector<std::shared_ptr<loading::BatchDecoder>> decoders_;
  std::size_t queued_batches_ = 0;
};

}  // namespace shard
