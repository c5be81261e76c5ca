#include "jobs/bench/bench_context.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/wording.h"

namespace shard {
namespace {

/// cuFile's calls block, so their size is what keeps a device busy.
constexpr std::uint64_t direct_block_bytes = 4 << 20;

DecodeSet take_excerpt_if_needed(BenchContext& context) {
  const bool needed = context.workload.balance ||
                      wanted_decoding(context.options, context.workload) != Decode::none;
  return needed ? take_excerpt(context.job, context.shape, context.set) : DecodeSet();
}

}  // namespace

BenchContext::BenchContext(Job& its_job, const ReplayOptions& its_options,
                           const Workload& its_workload, const ShardSet& its_set,
                           FindingLog& its_findings)
    : job(its_job),
      options(its_options),
      workload(its_workload),
      set(its_set),
      findings(its_findings),
      engines(job),
      shape(choose_scan_settings(job, engines, set, options.warm)),
      excerpt(take_excerpt_if_needed(*this)),
      route(choose_devices(options, workload, set, excerpt)),
      processor({.max_pixels = options.max_pixels}, job.memory_bytes()),
      faults(set, findings) {
  if (!route.gpus.empty()) shape.enlarge_rings(job);
  tuning = {options.block_bytes.value_or(route.direct ? direct_block_bytes : shape.block_bytes),
            options.depth.value_or(route.direct ? 2 : shape.slots), job.threads()};
  if (!affords(rings(tuning), tuning)) {
    throw Error(
        ErrorKind::usage, {},
        fmt::format("{} of {} blocks of {} do not fit; raise --memory, or lower "
                    "--block-size, --depth or --threads",
                    counted(rings(tuning), "ring"), tuning.depth, byte_size(tuning.block_bytes)));
  }
}

std::size_t BenchContext::rings(const Tuning& with) const {
  const std::size_t groups = std::max<std::size_t>(route.gpus.size(), 1);
  return round_up(std::min<std::size_t>(shape.workers, with.threads), groups);
}

bool BenchContext::affords(std::size_t ring_count, const Tuning& with) const {
  return ring_count * with.depth * with.block_bytes <= job.memory_bytes() &&
         ring_count <= std::max<std::size_t>(descriptor_allowance(), route.gpus.size());
}

}  // namespace shard
