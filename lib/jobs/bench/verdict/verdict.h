// The verdict on one node, decided from the figures in its ReplayResult. Nothing here measures.
#pragma once

#include <shard/replay.h>

namespace shard {

/// A stage's supply over its demand, if it has both.
std::optional<double> supply_ratio(const Stage& stage);

/// Completes the balance, marks the stages that fall short, adds to the doubts, and gives the
/// verdict with its reasons.
void decide_verdict(ReplayResult& result);

}  // namespace shard
