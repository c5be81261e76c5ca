#include "jobs/bench/run/run.h"

#include <algorithm>

#include "base/threads/thread_group.h"
#include "jobs/bench/page_cache.h"

namespace shard {
namespace {

/// Enough to parse and queue for nvJPEG while it works on other batches.
constexpr std::size_t max_decoders_for_a_gpu = 4;
constexpr std::uint64_t queue_bytes_for_a_cpu_decoder = 256 << 10;
constexpr std::uint64_t queue_bytes_for_a_gpu = 8 << 20;
/// A rank holds a block's samples besides its ring, so many ranks get small blocks.
constexpr std::size_t many_rings = 16;
constexpr std::uint64_t block_bytes_of_many = 256 << 10;
constexpr std::uint64_t bytes_for_a_rank = 2 << 20;
constexpr double max_nap_seconds = 0.1;

/// A rank with no shard of its own shares one, which the verdict then tells.
std::vector<std::size_t> shards_of(std::size_t rank, std::size_t ranks,
                                   const BenchContext& context) {
  const std::size_t all = context.set.shards.size();
  std::vector<std::size_t> own;
  for (std::size_t shard = rank; shard < all; shard += ranks) own.push_back(shard);
  if (own.empty() && all > 0) own.push_back(rank % all);
  if (all > 0) std::ranges::rotate(own, std::ranges::lower_bound(own, context.next_shard % all));
  return own;
}

std::size_t rings_for_each_rank(const BenchContext& context) {
  const std::uint64_t ranks = context.workload.gpus();
  return std::clamp<std::size_t>(context.set.shards.size() / ranks, 1,
                                 divide_up(context.rings(context.tuning), ranks));
}

/// Lanes come in groups: one for each rank, or else one for each GPU, or else just one.
class Pipeline {
 public:
  Pipeline(BenchContext& context, const RunPlan& plan)
      : context_(context),
        plan_(plan),
        groups_(plan.emulated ? context.workload.gpus()
                              : std::max<std::size_t>(context.route.gpus.size(), 1)),
        readers_(plan.emulated ? rings_for_each_rank(context)
                               : context.rings(plan.tuning) / groups_),
        cores_(plan.tuning.threads) {
    if (plan.reach == LastStage::whole_way && context.route.decode != Decode::none) {
      decoders_ = decoders_for_each(context, plan.tuning.threads, groups_);
    }
    for (std::size_t group = 0; group < groups_; ++group) add_group(group);
  }

  RunResult run() {
    context_.job.begin_step(plan_.step, plan_.length.passes * context_.set.bytes,
                            plan_.length.seconds);
    RunResult result{.tuning = plan_.tuning, .rings = groups_ * readers_};
    const std::uint64_t storage_before = storage_bytes_read();
    const std::uint64_t disowned_before = context_.faults.disowned();
    clock_.emplace();
    if (plan_.emulated) pacer_.emplace(*context_.workload.balance, *clock_);

    ThreadGroup crew;
    for (const WorkerSlot& member : members_) {
      crew.start([this, &member](const std::stop_token& stop) {
        DeliverySink outlet(counters_, pacer_ ? &*pacer_ : nullptr, member.group, stop);
        member.lane->run(outlet);
      });
    }
    watch(crew, result);
    result.storage_bytes = storage_bytes_read() - storage_before;
    crew.finish();

    const std::uint64_t disowned =
        std::min(context_.faults.disowned() - disowned_before, result.samples);
    result.samples -= disowned;
    result.rejected += disowned;
    result.stage_seconds = mean_stage_seconds();
    if (!plan_.emulated) context_.next_shard += cycles_.front().turns();
    return result;
  }

 private:
  struct WorkerSlot {
    std::size_t group;
    std::unique_ptr<BenchWorker> lane;
  };

  void add_group(std::size_t group) {
    if (group == 0 || plan_.emulated) {
      cycles_.emplace_back(shards_of(group, plan_.emulated ? groups_ : 1, context_),
                           plan_.length.seconds > 0 ? 0 : plan_.length.passes);
    }
    if (decoders_ > 0) {
      queues_.emplace_back(context_.route.decode == Decode::gpu
                               ? queue_bytes_for_a_gpu
                               : (decoders_ + 1) * queue_bytes_for_a_cpu_decoder,
                           readers_);
    }
    const std::vector<gpu::Gpu>& gpus = context_.route.gpus;
    const WorkerContext worker{
        context_,
        plan_.tuning,
        context_.route.decode == Decode::none && plan_.reach == LastStage::stored
            ? LastStage::whole_way
            : plan_.reach,
        group < gpus.size() ? &gpus[group] : nullptr,
        cycles_.back(),
        decoders_ > 0 ? &queues_.back() : nullptr,
        cores_};
    const bool direct = context_.route.direct && worker.gpu != nullptr;
    for (std::size_t i = 0; i < readers_; ++i) {
      members_.push_back({group, direct ? make_direct_worker(worker) : make_read_worker(worker)});
    }
    for (std::size_t i = 0; i < decoders_; ++i) {
      members_.push_back({group, make_decode_worker(worker)});
    }
  }

  /// Returns when the run is over, with the totals of that very moment.
  void watch(ThreadGroup& crew, RunResult& result) {
    for (bool over = false; !over;) {
      double wake = std::min(result.timeline.next_seconds(), clock_->now() + max_nap_seconds);
      if (clock_->now() < plan_.length.seconds) wake = std::min(wake, plan_.length.seconds);
      over = crew.wait_for(wake - clock_->now()) || is_time_up();
      context_.job.checkpoint();
      if (over || clock_->now() >= result.timeline.next_seconds()) result.timeline.add(moment());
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
           (plan_.length.passes == 0 || context_.faults.covered() == context_.set.shards.size());
  }

  [[nodiscard]] Snapshot moment() const {
    Snapshot moment{.samples = static_cast<double>(counters_.delivered), .bytes = counters_.bytes};
    if (pacer_) {
      const Balance& balance = *context_.workload.balance;
      moment.activity = pacer_->activity();
      moment.samples = moment.activity->busy_seconds / balance.step_seconds *
                       static_cast<double>(balance.gpus * balance.batch);
    }
    moment.seconds = clock_->now();
    return moment;
  }

  [[nodiscard]] StageSeconds mean_stage_seconds() const {
    const auto readers = static_cast<double>(groups_ * readers_);
    const auto decoders = static_cast<double>(groups_ * decoders_);
    StageSeconds mean;
    for (const WorkerSlot& member : members_) {
      const StageSeconds& seconds = member.lane->seconds;
      mean.read += seconds.read / readers;
      mean.verify += seconds.verify / readers;
      mean.decode += seconds.decode / std::max(decoders, 1.0);
      mean.gpu_copy += seconds.gpu_copy / (decoders_ > 0 ? decoders : readers);
    }
    return mean;
  }

  BenchContext& context_;
  const RunPlan& plan_;
  std::size_t groups_;
  std::size_t readers_;  ///< In each group, as is `decoders_`.
  std::size_t decoders_ = 0;
  FairSemaphore cores_;
  RunCounters counters_;
  std::optional<RunClock> clock_;  ///< Started once all is allocated.
  std::optional<Pacer> pacer_;
  std::deque<ShardCycle> cycles_;
  std::deque<SampleQueue> queues_;
  std::vector<WorkerSlot> members_;
};

}  // namespace

std::optional<Tuning> tuning_for_emulation(const BenchContext& context) {
  if (context.workload.gpus() > max_emulated_ranks) return std::nullopt;
  const std::size_t rings = context.workload.gpus() * rings_for_each_rank(context);
  Tuning tuning = context.tuning;
  if (!context.options.depth) {  // as many blocks in all as at full speed
    tuning.depth =
        std::clamp<std::uint64_t>(tuning.depth * context.rings(tuning) / rings,
                                  std::min<std::uint64_t>(tuning.depth, 2), tuning.depth);
  }
  if (!context.options.block_bytes && rings > many_rings && !context.route.direct) {
    tuning.block_bytes = std::min(tuning.block_bytes, block_bytes_of_many);
  }
  const bool has_room = context.workload.gpus() * bytes_for_a_rank <= context.job.memory_bytes();
  return has_room && context.affords(rings, tuning) ? std::optional(tuning) : std::nullopt;
}

std::size_t decoders_for_each(const BenchContext& context, unsigned threads, std::size_t groups) {
  const std::size_t share = divide_up(threads, groups);
  return context.route.decode == Decode::gpu ? std::min(share, max_decoders_for_a_gpu) : share;
}

RunResult run_pipeline(BenchContext& context, const RunPlan& plan) {
  return Pipeline(context, plan).run();
}

}  // namespace shard
