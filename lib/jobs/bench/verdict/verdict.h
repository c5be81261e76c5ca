// From figures to a verdict. Nothing here measures.
#pragma once

#include <shard/replay.h>

namespace shard {

/// A stage's supply over its demand, if it has both.
std::optional<double> cover_of(const Stage& stage);

/// Completes the balance, marks the stages that fall short, adds to the doubts, and gives the
/// verdict with its reasons.
void judge(ReplayResult& result);

}  // namespace shard
