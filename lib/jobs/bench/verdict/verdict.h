// The verdict and advice for one node, from the figures in its ReplayResult. Nothing here measures.
#pragma once

#include <shard/replay.h>

namespace shard {

/// A stage's supply over its demand, if it has both.
std::optional<double> supply_ratio(const Stage& stage);

/// Completes the balance, marks the stages that fall short, adds to the doubts, and gives the
/// verdict with its reasons. With `is_strict`, a warning fails the run.
void decide_verdict(ReplayResult& result, bool is_strict = false);

/// What storing the images with a shorter side of `side` would change.
struct Shrinkage {
  static constexpr std::uint32_t side = 256;

  double stored_share = 1;
  std::optional<double> decode_gain;
};

/// What to change on the node or in the dataset. `result` must have a balance and a verdict.
std::vector<std::string> advise(const ReplayResult& result,
                                const std::optional<Shrinkage>& shrinkage);

}  // namespace shard
