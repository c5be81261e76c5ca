// BenchWorker: the three kinds of thread in a run, and what each is given.
#pragma once

#include "base/threads/thread_group.h"
#include "jobs/bench/run/delivery_sink.h"
#include "jobs/bench/setup.h"
#include "loader/loader_core.h"

namespace shard {

/// How far a run takes the data.
enum class LastStage : std::uint8_t {
  read,        ///< Only into the ring.
  verified,    ///< Verified in the ring and copied to the GPU, but not decoded.
  all_stages,  ///< Through Loaders, if the replay has any.
};

struct RunPlan {
  std::string_view step;  ///< A literal, for the progress display.
  RunLength length;
  Tuning tuning;
  LastStage last_stage = LastStage::all_stages;
  bool emulated = false;        ///< Emulated GPUs set the pace.
  bool outlasts_start = false;  ///< Goes on for half of its length after Loaders have started.
};

/// Hands out shard numbers in turn, for a number of passes. Thread-safe.
class ShardCycle {
 public:
  /// With 0 `passes` there is no end.
  ShardCycle(std::vector<std::size_t> shards, std::uint64_t passes)
      : shards_(std::move(shards)), passes_(passes) {}

  std::optional<std::size_t> next(const std::stop_token& stop) {
    if (stop.stop_requested()) return std::nullopt;
    const std::uint64_t position = started_++;
    if (shards_.empty() || (passes_ != 0 && position >= passes_ * shards_.size()))
      return std::nullopt;
    return shards_[position % shards_.size()];
  }

  [[nodiscard]] std::uint64_t started() const { return started_; }

 private:
  std::vector<std::size_t> shards_;
  std::uint64_t passes_;
  std::atomic<std::uint64_t> started_ = 0;
};

/// The time that a worker spent in each stage, or waiting for it.
struct StageSeconds {
  double read = 0;
  double verify = 0;
  double decode = 0;
  double gpu_copy = 0;
};

/// Whatever this refers to must outlive the worker.
struct ReaderContext {
  const BenchSetup& setup;
  RunHistory& history;
  const RunPlan& plan;
  const gpu::Gpu* gpu;  ///< Null if the samples stay on the host.
  ShardCycle& shards;
};

/// What the Loader of one rank works with. Whatever this refers to must outlive the worker.
struct RankContext {
  const BenchSetup& setup;
  RunHistory& history;
  const RunPlan& plan;
  const gpu::Gpu* gpu;  ///< Null if the samples stay on the host.
  EngineSelector& engines;
  FairSemaphore& cores;  ///< Keeps the decoding of all ranks within --threads.
  std::shared_ptr<loading::CpuBatchDecoder> on_cpu;  ///< Null if images stay encoded.
  std::uint64_t first_epoch = 0;
};

/// Construction allocates and pins memory, so that run() need not. Both may throw Error.
class BenchWorker {
 public:
  virtual ~BenchWorker() = default;
  virtual void run(DeliverySink& sink) = 0;

  StageSeconds seconds;
};

/// Reads and verifies shards, and hands their samples to the GPU or the sink.
std::unique_ptr<BenchWorker> make_read_worker(const ReaderContext& context);
/// Reads shards into device memory through cuFile, and verifies them there.
std::unique_ptr<BenchWorker> make_direct_worker(const ReaderContext& context);
/// Takes batches from a Loader, epoch after epoch.
std::unique_ptr<BenchWorker> make_loader_worker(const RankContext& context,
                                                loading::LoaderCoreOptions options);

}  // namespace shard
