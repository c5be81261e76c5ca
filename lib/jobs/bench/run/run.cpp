// Implements run_pipeline(): builds the workers, runs each on a thread, and samples the totals.
#include "jobs/bench/run/run.h"

#include <algorithm>

#include "base/threads/thread_group.h"
#include "jobs/bench/feed/loader_feed.h"
#include "jobs/bench/node.h"

namespace shard {
namespace {

constexpr double max_wait_seconds = 0.1;
/// A run waits for its Loaders to start for at most this many times its length.
constexpr double max_start_lengths = 5;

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

/// A Loader makes do with fewer threads than it wants, which would not measure this node.
void require_threads(std::size_t count) {
  ThreadGroup threads;
  for (std::size_t i = 0; i < count; ++i) {
    threads.start([](const std::stop_token& stop) { RunClock().sleep_until(3600, stop); });
  }
  threads.finish();
}

/// Workers come in groups: one for each rank, or else one for each GPU, or else just one.
class PipelineRun {
 public:
  PipelineRun(const BenchSetup& setup, RunHistory& history, const RunPlan& plan)
      : setup_(setup),
        history_(history),
        plan_(plan),
        has_loaders_(plan.last_stage == LastStage::all_stages && history.has_loaders()),
        cores_(plan.tuning.threads) {
    if (has_loaders_) {
      add_loaders();
    } else {
      add_readers();
    }
  }

  RunResult run() {
    setup_.job.begin_step(plan_.step, plan_.length.passes * setup_.set.bytes, plan_.length.seconds);
    RunResult result;
    const std::uint64_t storage_before = storage_bytes_read();
    const std::uint64_t retracted_before = history_.faults.retracted();
    clock_.emplace();
    if (plan_.emulated) {
      Balance balance = *setup_.workload.balance;
      // A Loader prefetches by itself. The GPU's queue then holds only the batch that comes next.
      if (has_loaders_) balance.prefetch_batches = 1;
      pacer_.emplace(balance, *clock_);
    }

    ThreadGroup threads;
    for (std::size_t i = 0; i < workers_.size(); ++i) {
      threads.start([this, i](const std::stop_token& stop) {
        DeliverySink sink(counters_, pacer_ ? &*pacer_ : nullptr, i / group_size_, stop);
        workers_[i]->run(sink);
      });
    }
    watch(threads, result);
    result.storage_bytes = storage_bytes_read() - storage_before;
    threads.finish();
    result.fetched_bytes = has_loaders_ ? +counters_.fetched_bytes : result.bytes;
    // Loaders report what they have fetched only as they end, so both counts must include the end.
    if (has_loaders_) {
      result.storage_bytes = storage_bytes_read() - storage_before;
      result.fetch_seconds = clock_->now();
    }

    const std::uint64_t retracted =
        std::min(history_.faults.retracted() - retracted_before, result.samples);
    result.samples -= retracted;
    result.rejected += retracted;
    result.stage_seconds = mean_stage_seconds();
    if (!plan_.emulated && !has_loaders_) history_.next_shard += cycles_.front().started();
    return result;
  }

 private:
  [[nodiscard]] const gpu::Gpu* gpu_of(std::size_t group) const {
    return group < setup_.devices.gpus.size() ? &setup_.devices.gpus[group] : nullptr;
  }

  void add_loaders() {
    loading::LoaderCoreOptions options = history_.feed->plan()->options;
    const std::uint64_t ranks = options.sampler.world_size;
    options.threads = threads_per_rank(plan_.tuning.threads, ranks);
    // Each rank has its own thread, at least one that reads, and those that decode.
    std::size_t threads = ranks * (2 + (options.decode ? options.threads : 0));
    const CudaDecoders& on_gpus = history_.feed->cuda_decoders();
    for (std::size_t rank = 0; rank < on_gpus.size(); ++rank)
      threads += on_gpus.of_rank(rank)->sleeping_threads();
    require_threads(threads);
    engines_ = loading::make_loader_engines(setup_.job.io(), static_cast<unsigned>(ranks));
    const std::uint64_t epoch = history_.feed->begin_run();
    std::shared_ptr<loading::CpuBatchDecoder> on_cpu;
    for (std::size_t rank = 0; rank < ranks; ++rank) {
      // Full-size images are dropped once they are sent, so all ranks can share their memory.
      if (rank == 0 || setup_.options.crop)
        on_cpu = make_loader_decoder(setup_, options.sampler.batch_size);
      options.sampler.rank = rank;
      workers_.push_back(make_loader_worker(
          {setup_, history_, plan_, gpu_of(rank), *engines_, cores_, on_cpu, epoch}, options));
    }
  }

  void add_readers() {
    const std::size_t groups = plan_.emulated
                                   ? setup_.workload.gpus()
                                   : std::max<std::size_t>(setup_.devices.gpus.size(), 1);
    group_size_ =
        plan_.emulated ? rings_per_rank(setup_, plan_.tuning) : setup_.rings(plan_.tuning) / groups;
    for (std::size_t group = 0; group < groups; ++group) {
      if (group == 0 || plan_.emulated) {
        cycles_.emplace_back(shards_of(group, plan_.emulated ? groups : 1, setup_.set.shards.size(),
                                       history_.next_shard),
                             plan_.length.seconds > 0 ? 0 : plan_.length.passes);
      }
      const ReaderContext context{setup_, history_, plan_, gpu_of(group), cycles_.back()};
      const bool is_direct = setup_.devices.direct && context.gpu != nullptr;
      for (std::size_t i = 0; i < group_size_; ++i)
        workers_.push_back(is_direct ? make_direct_worker(context) : make_read_worker(context));
    }
  }

  /// Returns when the run is over, with the totals at that moment in `result`.
  void watch(ThreadGroup& threads, RunResult& result) {
    for (bool over = false; !over;) {
      double wake = std::min(result.timeline.next_seconds(), clock_->now() + max_wait_seconds);
      if (clock_->now() < plan_.length.seconds) wake = std::min(wake, plan_.length.seconds);
      if (counters_.samples_read == 0) result.start_seconds = clock_->now();
      over = threads.wait_for(wake - clock_->now()) || is_time_up(result.start_seconds);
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

  [[nodiscard]] bool is_time_up(double start_seconds) const {
    const double length = plan_.length.seconds;
    if (has_loaders_ && plan_.outlasts_start &&
        clock_->now() < std::min(start_seconds, max_start_lengths * length) + (length / 2)) {
      return false;
    }
    const bool has_read_all = has_loaders_ ? history_.feed->has_seen_all()
                                           : history_.faults.covered() == setup_.set.shards.size();
    return plan_.length.seconds > 0 && clock_->now() >= plan_.length.seconds &&
           (plan_.length.passes == 0 || has_read_all);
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
    const auto workers = static_cast<double>(workers_.size());
    StageSeconds mean;
    for (const std::unique_ptr<BenchWorker>& worker : workers_) {
      mean.read += worker->seconds.read / workers;
      mean.verify += worker->seconds.verify / workers;
      mean.decode += worker->seconds.decode / workers;
      mean.gpu_copy += worker->seconds.gpu_copy / workers;
    }
    return mean;
  }

  const BenchSetup& setup_;
  RunHistory& history_;
  const RunPlan& plan_;
  bool has_loaders_;
  std::size_t group_size_ = 1;
  std::shared_ptr<EngineSelector> engines_;  ///< For all Loaders.
  FairSemaphore cores_;
  RunCounters counters_;
  std::optional<RunClock> clock_;  ///< Started once everything is allocated.
  std::optional<Pacer> pacer_;
  std::deque<ShardCycle> cycles_;
  std::vector<std::unique_ptr<BenchWorker>> workers_;  ///< Group by group.
};

}  // namespace

std::optional<Tuning> tuning_for_emulation(const BenchSetup& setup, const RunHistory& history,
                                           Tuning tuning) {
  if (setup.workload.gpus() > max_emulated_ranks) return std::nullopt;
  // Without an intact sample there is no Loader, and the rings show that no step can begin.
  if (history.feed != nullptr && history.feed->catalog()->samples() > 0) {
    const std::optional<LoaderPlan>& plan = history.feed->plan();
    return plan && plan->ranks() == setup.workload.gpus() ? std::optional(tuning) : std::nullopt;
  }
  const std::size_t rings = setup.workload.gpus() * rings_per_rank(setup, tuning);
  if (!setup.options.depth) {  // as many blocks in all as at full speed
    tuning.depth =
        std::clamp<std::uint64_t>(tuning.depth * setup.rings(tuning) / rings,
                                  std::min<std::uint64_t>(tuning.depth, 2), tuning.depth);
  }
  return setup.fits(rings, tuning) ? std::optional(tuning) : std::nullopt;
}

RunResult run_pipeline(const BenchSetup& setup, RunHistory& history, const RunPlan& plan) {
  return PipelineRun(setup, history, plan).run();
}

}  // namespace shard
