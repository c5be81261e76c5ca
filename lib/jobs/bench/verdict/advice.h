// Advice: what to change on a node or in a dataset, worked out from a finished ReplayResult.
#pragma once

#include "jobs/bench/probes.h"

namespace shard {

/// `result` must have a balance, and have been through decide_verdict().
std::vector<std::string> advise(const ReplayResult& result,
                                const std::optional<Shrinkage>& shrinkage);

}  // namespace shard
