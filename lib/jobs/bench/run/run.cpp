// Implements run_pipeline(): builds the workers, runs each on a thread, and samples the totals.
#include "jobs/bench/run/run.h"

#include <algorithm>

#include "base/threads/thread_group.h"
#include "jobs/bench/node.h"

namespace shard {
namespace {

/// Enough to prepare batches for nvJPEG while it decodes others.
constexpr std::size_t max_decoders_per_gpu = 4;
constexpr std::uint64_t queue_bytes_per_cpu_decoder = 256 << 10;
constexpr std::uint64_t queue_bytes_per_gpu = 8 << 20;
/// A rank holds a block's samples besides its ring, so many ranks get small blocks.
constexpr std::size_t many_rings = 16;
constexpr std::uint64_t small_block_bytes = 256 << 10;
constexpr std::uint64_t bytes_per_rank = 2 << 20;
constexpr double max_wait_seconds = 0.1;

/// A rank with no shard of its own shares one, and the verdict reports that as a doubt.
std::vector<std::size_t> shards_of(std::size_t rank, std::size_t ranks, std::size_t all,
                                   std::size_t first) {
  std::vector<std::size_t> own;
  for (std::size_t shard = rank; shard < all; shard += ranks) own.push_back(shard);
  if (own.empty() && all > 0) own.push_back(rank % all);
  if (all > 0) std::ranges::rotate(own, std::ranges::lower_bound(own, first % all));
  return own;
}

std::size_t rings_per_rank(const BenchSetup& setup, const Tuning& tuning) {
  const std::uint64_t ranks = setup.workload.gpus();
  return std::clamp<std::size_t>(setup.set.shards.size() / ranks, 1,
                                 divide_up(setup.rings(tuning), ranks));
}

/// Workers come in groups: one for each rank, or else one for each GPU, or else just one.
class PipelineRun {
 public:
  PipelineRun(const BenchSetup& setup, RunHistory& history, const RunPlan& plan)
      : setup_(setup),
        history_(history),
        plan_(plan),
        groups_(plan.emulated ? setup.workload.gpus()
                              : std::max<std::size_t>(setup.devices.gpus.size(), 1)),
        readers_(plan.emulated ? rings_per_rank(setup, plan.tuning)
                               : setup.rings(plan.tuning) / groups_),
        cores_(plan.tuning.threads) {
    if (plan.last_stage == LastStage::all_stages && setup.devices.decode != Decode::none) {
      decoders_ = decoders_per_group(setup, plan.tuning.threads, groups_);
    }
    for (std::size_t group = 0; group < groups_; ++group) add_group(group);
  }

  RunResult run() {
    setup_.job.begin_step(plan_.step, plan_.length.passes * setup_.set.bytes, plan_.length.seconds);
    RunResult result{.tuning = plan_.tuning, .rings = groups_ * readers_};
    const std::uint64_t storage_before = storage_bytes_read();
    const std::uint64_t retracted_before = history_.faults.retracted();
    clock_.emplace();
    if (plan_.emulated) pacer_.emplace(*setup_.workload.balance, *clock_);

    ThreadGroup threads;
    for (std::size_t i = 0; i < workers_.size(); ++i) {
      threads.start([this, i](const std::stop_token& stop) {
        DeliverySink sink(counters_, pacer_ ? &*pacer_ : nullptr, i / (readers_ + decoders_), stop);
        workers_[i]->run(sink);
      });
    }
    watch(threads, result);
    result.storage_bytes = storage_bytes_read() - storage_before;
    threads.finish();

    const std::uint64_t retracted =
        std::min(history_.faults.retracted() - retracted_before, result.samples);
    result.samples -= retracted;
    result.rejected += retracted;
    result.stage_seconds = mean_stage_seconds();
    if (!plan_.emulated) history_.next_shard += cycles_.front().started();
    return result;
  }

 private:
  void add_group(std::size_t group) {
    const DeviceConfig& devices = setup_.devices;
    if (group == 0 || plan_.emulated) {
      cycles_.emplace_back(shards_of(group, plan_.emulated ? groups_ : 1, setup_.set.shards.size(),
                                     history_.next_shard),
                           plan_.length.seconds > 0 ? 0 : plan_.length.passes);
    }
    if (decoders_ > 0) {
      queues_.emplace_back(devices.decode == Decode::gpu
                               ? queue_bytes_per_gpu
                               : (decoders_ + 1) * queue_bytes_per_cpu_decoder,
                           readers_);
    }

    const gpu::Gpu* gpu = group < devices.gpus.size() ? &devices.gpus[group] : nullptr;
    SampleQueue* queue = decoders_ > 0 ? &queues_.back() : nullptr;
    const ReaderContext context{setup_, history_, plan_, gpu, cycles_.back(), queue};
    for (std::size_t i = 0; i < readers_; ++i) {
      workers_.push_back(devices.direct && gpu != nullptr ? make_direct_worker(context)
                                                          : make_read_worker(context));
    }
    for (std::size_t i = 0; i < decoders_; ++i) {
      workers_.push_back(make_decode_worker(setup_, history_.decoded, gpu, *queue, cores_));
    }
  }

  /// Returns when the run is over, with the totals at that moment in `result`.
  void watch(ThreadGroup& threads, RunResult& result) {
    for (bool over = false; !over;) {
      double wake = std::min(result.timeline.next_seconds(), clock_->now() + max_wait_seconds);
      if (clock_->now() < plan_.length.seconds) wake = std::min(wake, plan_.length.seconds);
      over = threads.wait_for(wake - clock_->now()) || is_time_up();
      setup_.job.checkpoint();
      if (over || clock_->now() >= result.timeline.next_seconds()) result.timeline.add(snapshot());
    }
    if (pacer_) result.emulation = pacer_->report();
    const Snapshot& end = result.timeline.last();
    result.seconds = end.seconds;
    result.bytes = end.bytes;
    result.samples = static_cast<std::uint64_t>(end.samples);
    result.samples_read = counters_.samples_read;
    result.rejected = counters_.rejected;
    result.decoded_sample_bytes =
        static_cast<double>(counters_.delivered_bytes) /
        static_cast<double>(std::max<std::uint64_t>(counters_.delivered, 1));
  }

  [[nodiscard]] bool is_time_up() const {
    return plan_.length.seconds > 0 && clock_->now() >= plan_.length.seconds &&
           (plan_.length.passes == 0 || history_.faults.covered() == setup_.set.shards.size());
  }

  [[nodiscard]] Snapshot snapshot() const {
    Snapshot totals{.samples = static_cast<double>(counters_.delivered), .bytes = counters_.bytes};
    if (pacer_) {
      const Balance& balance = *setup_.workload.balance;
      totals.activity = pacer_->activity();
      totals.samples = totals.activity->busy_seconds / balance.step_seconds *
                       static_cast<double>(balance.gpus * balance.batch);
    }
    totals.seconds = clock_->now();
    return totals;
  }

  [[nodiscard]] StageSeconds mean_stage_seconds() const {
    const auto readers = static_cast<double>(groups_ * readers_);
    const auto decoders = static_cast<double>(groups_ * decoders_);
    StageSeconds mean;
    for (const std::unique_ptr<BenchWorker>& worker : workers_) {
      mean.read += worker->seconds.read / readers;
      mean.verify += worker->seconds.verify / readers;
      mean.decode += worker->seconds.decode / std::max(decoders, 1.0);
      mean.gpu_copy += worker->seconds.gpu_copy / (decoders_ > 0 ? decoders : readers);
    }
    return mean;
  }

  const BenchSetup& setup_;
  RunHistory& history_;
  const RunPlan& plan_;
  std::size_t groups_;
  std::size_t readers_;  ///< In each group, as is `decoders_`.
  std::size_t decoders_ = 0;
  FairSemaphore cores_;
  RunCounters counters_;
  std::optional<RunClock> clock_;  ///< Started once everything is allocated.
  std::optional<Pacer> pacer_;
  std::deque<ShardCycle> cycles_;
  std::deque<SampleQueue> queues_;
  std::vector<std::unique_ptr<BenchWorker>> workers_;  ///< Group by group.
};

}  // namespace

std::optional<Tuning> tuning_for_emulation(const BenchSetup& setup, Tuning tuning) {
  if (setup.workload.gpus() > max_emulated_ranks) return std::nullopt;
  const std::size_t rings = setup.workload.gpus() * rings_per_rank(setup, tuning);
  if (!setup.options.depth) {  // as many blocks in all as at full speed
    tuning.depth =
        std::clamp<std::uint64_t>(tuning.depth * setup.rings(tuning) / rings,
                                  std::min<std::uint64_t>(tuning.depth, 2), tuning.depth);
  }
  if (!setup.options.block_bytes && rings > many_rings && !setup.devices.direct) {
    tuning.block_bytes = std::min(tuning.block_bytes, small_block_bytes);
  }
  const bool has_room = setup.workload.gpus() * bytes_per_rank <= setup.job.memory_bytes();
  return has_room && setup.fits(rings, tuning) ? std::optional(tuning) : std::nullopt;
}

std::size_t decoders_per_group(const BenchSetup& setup, unsigned threads, std::size_t groups) {
  const std::size_t share = divide_up(threads, groups);
  return setup.devices.decode == Decode::gpu ? std::min(share, max_decoders_per_gpu) : share;
}

RunResult run_pipeline(const BenchSetup& setup, RunHistory& history, const RunPlan& plan) {
  return PipelineRun(setup, history, plan).run();
}

}  // namespace shard
