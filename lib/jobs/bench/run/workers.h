// The three kinds of thread in a run.
#pragma once

#include "base/threads/fair_semaphore.h"
#include "jobs/bench/bench_context.h"
#include "jobs/bench/run/delivery_sink.h"

namespace shard {

/// How far a run takes the data.
enum class LastStage : std::uint8_t {
  read,    ///< Into the ring, and no further.
  stored,  ///< Verified and copied, but not decoded.
  whole_way,
};

/// Shards in turn, over and over. Thread-safe.
class ShardCycle {
 public:
  /// With 0 `passes` there is no end.
  ShardCycle(std::vector<std::size_t> shards, std::uint64_t passes)
      : shards_(std::move(shards)), passes_(passes) {}

  std::optional<std::size_t> next() {
    const std::uint64_t turn = turns_++;
    if (shards_.empty() || (passes_ != 0 && turn >= passes_ * shards_.size())) return std::nullopt;
    return shards_[turn % shards_.size()];
  }

  [[nodiscard]] std::uint64_t turns() const { return turns_; }

 private:
  std::vector<std::size_t> shards_;
  std::uint64_t passes_;
  std::atomic<std::uint64_t> turns_ = 0;
};

/// What a lane spent in each stage, or waiting for it.
struct StageSeconds {
  double read = 0;
  double verify = 0;
  double decode = 0;
  double gpu_copy = 0;
};

/// What a lane works with. All of it must outlive the lane.
struct WorkerContext {
  BenchContext& context;
  Tuning tuning;
  LastStage reach;
  const gpu::Gpu* gpu;  ///< Null if its samples stay on the host.
  ShardCycle& shards;
  SampleQueue* queue;  ///< Null unless samples are decoded.
  FairSemaphore& cores;
};

/// Construction allocates and pins, so that run() does not. Both may throw Error.
class BenchWorker {
 public:
  virtual ~BenchWorker() = default;
  virtual void run(DeliverySink& outlet) = 0;

  StageSeconds seconds;
};

/// Reads and verifies shards, and hands their samples to the queue, the GPU or the outlet.
std::unique_ptr<BenchWorker> make_read_worker(const WorkerContext& worker);
/// Reads shards into device memory through cuFile, and verifies them there.
std::unique_ptr<BenchWorker> make_direct_worker(const WorkerContext& worker);
/// Decodes the queue's samples, and hands them to the GPU or the outlet.
std::unique_ptr<BenchWorker> make_decode_worker(const WorkerContext& worker);

}  // namespace shard
