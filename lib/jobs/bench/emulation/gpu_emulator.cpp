// Implements GpuEmulator, by scheduling each step when its last batch arrives.
#include "jobs/bench/emulation/gpu_emulator.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace shard {
namespace {

constexpr double bucket_ratio = 1.01;
constexpr int no_stall = std::numeric_limits<int>::min();
/// A shorter gap is rounding error in the sum of step times.
constexpr double least_stall_seconds = 1e-7;

}  // namespace

void GpuEmulator::StallHistogram::add(double seconds) {
  ++counts_[seconds > 0 ? static_cast<int>(std::ceil(std::log(seconds) / std::log(bucket_ratio)))
                        : no_stall];
  ++total_;
  worst_ = std::max(worst_, seconds);
}

double GpuEmulator::StallHistogram::percentile(double share) const {
  std::uint64_t seen = 0;
  for (const auto& [bucket, count] : counts_) {
    seen += count;
    if (static_cast<double>(seen) < share * static_cast<double>(total_)) continue;
    return bucket == no_stall ? 0 : std::min(std::pow(bucket_ratio, bucket), worst_);
  }
  return 0;
}

GpuEmulator::GpuEmulator(const Balance& balance)
    : batch_(balance.batch),
      step_seconds_(balance.step_seconds),
      prefetch_(balance.prefetch_batches),
      delivered_(balance.gpus),
      ranks_behind_(balance.gpus),
      stall_seconds_by_rank_(balance.gpus) {}

std::optional<double> GpuEmulator::room_at(std::size_t rank) const {
  const std::uint64_t current_batch = delivered_[rank] / batch_;
  if (current_batch < prefetch_) return 0;
  const std::uint64_t freeing_step = current_batch - prefetch_;
  if (freeing_step >= steps_) return std::nullopt;
  return latest_starts_[latest_starts_.size() - (steps_ - freeing_step)];
}

std::uint64_t GpuEmulator::deliver(std::size_t rank, std::uint64_t samples, double now) {
  const std::uint64_t taken = std::min(samples, batch_ - (delivered_[rank] % batch_));
  delivered_[rank] += taken;
  if (taken > 0 && delivered_[rank] == (steps_ + 1) * batch_ && --ranks_behind_ == 0) {
    schedule_step(rank, now);
  }
  return taken;
}

void GpuEmulator::schedule_step(std::size_t last_rank, double now) {
  const double start = std::max(now, last_end_);
  if (steps_ == 0) {
    first_start_ = start;
  } else {
    const double stall = start - last_end_ < least_stall_seconds ? 0 : start - last_end_;
    stalls_.add(stall);
    stall_seconds_by_rank_[last_rank] += stall;
  }
  last_end_ = start + step_seconds_;
  ++steps_;
  latest_starts_.push_back(start);
  if (latest_starts_.size() > prefetch_) latest_starts_.pop_front();
  // `last_rank` is always behind now, so the next step cannot be due as well.
  ranks_behind_ = static_cast<std::size_t>(std::ranges::count_if(
      delivered_, [&](std::uint64_t samples) { return samples < (steps_ + 1) * batch_; }));
}

Activity GpuEmulator::activity(double now) const {
  if (steps_ == 0) return {};
  // Future steps follow each other without a gap, since their batches have arrived.
  const double ahead = std::max(last_end_ - now, 0.0);
  const double seconds = now - first_start_;
  return {std::clamp((static_cast<double>(steps_) * step_seconds_) - ahead, 0.0, seconds), seconds};
}

Emulation GpuEmulator::report(double now) const {
  StallHistogram stalls = stalls_;
  std::vector<double> by_rank = stall_seconds_by_rank_;
  if (now - last_end_ >= least_stall_seconds) {  // a stall in progress counts too
    stalls.add(now - last_end_);
    by_rank[static_cast<std::size_t>(std::ranges::min_element(delivered_) - delivered_.begin())] +=
        now - last_end_;
  }
  const auto [busy_seconds, seconds] = activity(now);
  const auto slowest = std::ranges::max_element(by_rank);
  Emulation emulation{.steps = static_cast<std::uint64_t>((busy_seconds / step_seconds_) + 1e-6),
                      .utilisation = seconds > 0 ? busy_seconds / seconds : 0,
                      .stall_p50_seconds = stalls.percentile(0.5),
                      .stall_p99_seconds = stalls.percentile(0.99),
                      .stall_worst_seconds = stalls.worst(),
                      .stall_seconds_by_rank = by_rank};
  if (*slowest > 0) {
    emulation.slowest_rank = static_cast<std::size_t>(slowest - by_rank.begin());
  } else if (seconds > 0) {
    emulation.utilisation = 1;  // exactly, so that a threshold of 100% can be met
  }
  return emulation;
}

}  // namespace shard
