#include "jobs/bench/sweep.h"

#include <algorithm>

#include "jobs/bench/run/run.h"

namespace shard {
namespace {

/// A later value must gain this much, or noise would decide.
constexpr double worthwhile_gain = 1.03;
constexpr std::uint64_t least_block_bytes = 64 << 10;
constexpr std::uint64_t most_block_bytes = 16 << 20;

template <class T>
void vary(BenchContext& context, const char* name, T Tuning::* setting,
          const std::vector<T>& values, LastStage reach, std::vector<SweepPoint>& points) {
  std::vector<SweepPoint> tried;
  for (const T value : values) {
    Tuning tuning = context.tuning;
    tuning.*setting = value;
    if (!context.affords(context.rings(tuning), tuning)) continue;
    const RunResult run = run_pipeline(
        context, {"sweeping", {context.workload.schedule.probe_seconds}, tuning, reach});
    tried.push_back({name, tuning, run.rate().bytes_per_second});
  }
  if (tried.empty()) return;
  const double best = std::ranges::max(tried, {}, &SweepPoint::bytes_per_second).bytes_per_second;
  context.tuning = std::ranges::find_if(tried, [&](const SweepPoint& point) {
                     return point.bytes_per_second * worthwhile_gain >= best;
                   })->tuning;
  points.insert(points.end(), tried.begin(), tried.end());
}

}  // namespace

std::vector<SweepPoint> sweep(BenchContext& context) {
  std::vector<SweepPoint> points;
  // These two are tried without decoding, which would hide their effect.
  if (!context.options.block_bytes) {
    std::uint64_t largest = 0;
    for (const ShardFile& shard : context.set.shards) largest = std::max(largest, shard.bytes);
    std::vector<std::uint64_t> sizes{least_block_bytes};
    while (sizes.back() < std::min(largest, most_block_bytes)) sizes.push_back(4 * sizes.back());
    vary(context, "block_bytes", &Tuning::block_bytes, sizes, LastStage::stored, points);
  }
  if (!context.options.depth && (context.shape.engine->overlaps() || !context.route.gpus.empty())) {
    vary(context, "depth", &Tuning::depth, {1, 2, 4, 8, 16, 32}, LastStage::stored, points);
  }
  std::vector<unsigned> threads;
  for (unsigned count = 1; count < context.job.threads(); count *= 2) threads.push_back(count);
  threads.push_back(context.job.threads());
  // A verdict is on the whole node, so it gives up threads only if they do harm.
  if (context.workload.balance) std::ranges::reverse(threads);
  vary(context, "threads", &Tuning::threads, threads, LastStage::whole_way, points);
  return points;
}

}  // namespace shard
