#pragma once

#include "jobs/bench/bench_context.h"

namespace shard {

/// Varies the block size, the depth and the threads in turn, and leaves the best in the rig. What
/// the options state stays as it is. Returns every point tried. Throws Error.
std::vector<SweepPoint> sweep(BenchContext& context);

}  // namespace shard
