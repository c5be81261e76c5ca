#include "replay/run.h"

#include <algorithm>

#include "replay/cache.h"
#include "replay/crew.h"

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
std::vector<std::size_t> shards_of(std::size_t rank, std::size_t ranks, const Rig& rig) {
  const std::size_t all = rig.set.shards.size();
  std::vector<std::size_t> own;
  for (std::size_t shard = rank; shard < all; shard += ranks) own.push_back(shard);
  if (own.empty() && all > 0) own.push_back(rank % all);
  if (all > 0) std::ranges::rotate(own, std::ranges::lower_bound(own, rig.next_shard % all));
  return own;
}

std::size_t rings_for_each_rank(const Rig& rig) {
  const std::uint64_t ranks = rig.workload.gpus();
  return std::clamp<std::size_t>(rig.set.shards.size() / ranks, 1,
                                 divide_up(rig.rings(rig.tuning), ranks));
}

/// Lanes come in groups: one for each rank, or else one for each GPU, or else just one.
class Pipeline {
 public:
  Pipeline(Rig& rig, const RunPlan& plan)
      : rig_(rig),
        plan_(plan),
        groups_(plan.emulated ? rig.workload.gpus()
                              : std::max<std::size_t>(rig.route.gpus.size(), 1)),
        readers_(plan.emulated ? rings_for_each_rank(rig) : rig.rings(plan.tuning) / groups_),
        cores_(plan.tuning.threads) {
    if (plan.reach == Reach::whole_way && rig.route.decode != Decode::none) {
      decoders_ = decoders_for_each(rig, plan.tuning.threads, groups_);
    }
    for (std::size_t group = 0; group < groups_; ++group) add_group(group);
  }

  RunResult run() {
    rig_.job.begin_step(plan_.step, plan_.length.passes * rig_.set.bytes, plan_.length.seconds);
    RunResult result{.tuning = plan_.tuning, .rings = groups_ * readers_};
    const std::uint64_t storage_before = storage_bytes_read();
    const std::uint64_t disowned_before = rig_.ledger.disowned();
    clock_.emplace();
    if (plan_.emulated) pacer_.emplace(*rig_.workload.balance, *clock_);

    Crew crew;
    for (const Member& member : members_) {
      crew.start([this, &member](const std::stop_token& stop) {
        Outlet outlet(tally_, pacer_ ? &*pacer_ : nullptr, member.group, stop);
        member.lane->run(outlet);
      });
    }
    watch(crew, result);
    result.storage_bytes = storage_bytes_read() - storage_before;
    crew.finish();

    const std::uint64_t disowned =
        std::min(rig_.ledger.disowned() - disowned_before, result.samples);
    result.samples -= disowned;
    result.rejected += disowned;
    result.stage_seconds = mean_stage_seconds();
    if (!plan_.emulated) rig_.next_shard += cycles_.front().turns();
    return result;
  }

 private:
  struct Member {
    std::size_t group;
    std::unique_ptr<ReplayLane> lane;
  };

  void add_group(std::size_t group) {
    if (group == 0 || plan_.emulated) {
      cycles_.emplace_back(shards_of(group, plan_.emulated ? groups_ : 1, rig_),
                           plan_.length.seconds > 0 ? 0 : plan_.length.passes);
    }
    if (decoders_ > 0) {
      queues_.emplace_back(rig_.route.decode == Decode::gpu
                               ? queue_bytes_for_a_gpu
                               : (decoders_ + 1) * queue_bytes_for_a_cpu_decoder,
                           readers_);
    }
    const std::vector<gpu::Gpu>& gpus = rig_.route.gpus;
    const Station station{rig_,
                          plan_.tuning,
                          rig_.route.decode == Decode::none && plan_.reach == Reach::stored
                              ? Reach::whole_way
                              : plan_.reach,
                          group < gpus.size() ? &gpus[group] : nullptr,
                          cycles_.back(),
                          decoders_ > 0 ? &queues_.back() : nullptr,
                          cores_};
    const bool direct = rig_.route.direct && station.gpu != nullptr;
    for (std::size_t i = 0; i < readers_; ++i) {
      members_.push_back({group, direct ? make_direct_lane(station) : make_read_lane(station)});
    }
    for (std::size_t i = 0; i < decoders_; ++i) {
      members_.push_back({group, make_decode_lane(station)});
    }
  }

  /// Returns when the run is over, with the totals of that very moment.
  void watch(Crew& crew, RunResult& result) {
    for (bool over = false; !over;) {
      double wake = std::min(result.timeline.next_seconds(), clock_->now() + max_nap_seconds);
      if (clock_->now() < plan_.length.seconds) wake = std::min(wake, plan_.length.seconds);
      over = crew.wait_for(wake - clock_->now()) || is_time_up();
      rig_.job.checkpoint();
      if (over || clock_->now() >= result.timeline.next_seconds()) result.timeline.add(moment());
    }
    if (pacer_) result.emulation = pacer_->report();
    const Moment& end = result.timeline.last();
    result.seconds = end.seconds;
    result.bytes = end.bytes;
    result.samples = static_cast<std::uint64_t>(end.samples);
    result.samples_read = tally_.samples_read;
    result.rejected = tally_.rejected;
    result.decoded_sample_bytes = static_cast<double>(tally_.delivered_bytes) /
                                  static_cast<double>(std::max<std::uint64_t>(tally_.delivered, 1));
  }

  [[nodiscard]] bool is_time_up() const {
    return plan_.length.seconds > 0 && clock_->now() >= plan_.length.seconds &&
           (plan_.length.passes == 0 || rig_.ledger.covered() == rig_.set.shards.size());
  }

  [[nodiscard]] Moment moment() const {
    Moment moment{.samples = static_cast<double>(tally_.delivered), .bytes = tally_.bytes};
    if (pacer_) {
      const Balance& balance = *rig_.workload.balance;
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
    for (const Member& member : members_) {
      const StageSeconds& seconds = member.lane->seconds;
      mean.read += seconds.read / readers;
      mean.verify += seconds.verify / readers;
      mean.decode += seconds.decode / std::max(decoders, 1.0);
      mean.gpu_copy += seconds.gpu_copy / (decoders_ > 0 ? decoders : readers);
    }
    return mean;
  }

  Rig& rig_;
  const RunPlan& plan_;
  std::size_t groups_;
  std::size_t readers_;  ///< In each group, as is `decoders_`.
  std::size_t decoders_ = 0;
  Cores cores_;
  Tally tally_;
  std::optional<Clock> clock_;  ///< Started once all is allocated.
  std::optional<Pacer> pacer_;
  std::deque<ShardCycle> cycles_;
  std::deque<SampleQueue> queues_;
  std::vector<Member> members_;
};

}  // namespace

std::optional<Tuning> tuning_for_emulation(const Rig& rig) {
  if (rig.workload.gpus() > max_emulated_ranks) return std::nullopt;
  const std::size_t rings = rig.workload.gpus() * rings_for_each_rank(rig);
  Tuning tuning = rig.tuning;
  if (!rig.options.depth) {  // as many blocks in all as at full speed
    tuning.depth =
        std::clamp<std::uint64_t>(tuning.depth * rig.rings(tuning) / rings,
                                  std::min<std::uint64_t>(tuning.depth, 2), tuning.depth);
  }
  if (!rig.options.block_bytes && rings > many_rings && !rig.route.direct) {
    tuning.block_bytes = std::min(tuning.block_bytes, block_bytes_of_many);
  }
  const bool has_room = rig.workload.gpus() * bytes_for_a_rank <= rig.job.memory_bytes();
  return has_room && rig.affords(rings, tuning) ? std::optional(tuning) : std::nullopt;
}

std::size_t decoders_for_each(const Rig& rig, unsigned threads, std::size_t groups) {
  const std::size_t share = divide_up(threads, groups);
  return rig.route.decode == Decode::gpu ? std::min(share, max_decoders_for_a_gpu) : share;
}

RunResult run_pipeline(Rig& rig, const RunPlan& plan) { return Pipeline(rig, plan).run(); }

}  // namespace shard
