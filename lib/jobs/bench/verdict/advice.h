#pragma once

#include "jobs/bench/probes.h"

namespace shard {

/// Whether smaller images could relieve the bottleneck of a node that has little to spare.
bool could_gain_by_shrinking(const ReplayResult& result);

/// What to change, worked out from a judged result that has a balance.
std::vector<std::string> advise(const ReplayResult& result,
                                const std::optional<Shrinkage>& shrinkage);

}  // namespace shard
