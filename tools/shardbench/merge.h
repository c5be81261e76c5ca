// shardbench --merge: reads the nodes' saved --json results, and has the library combine them.
#pragma once

#include <shard/cluster.h>

#include "common/output.h"

namespace shard::cli {

/// One node's `--json` result.
struct NodeResult {
  NodeRun run;
  std::optional<double> utilisation;
  bool completed_no_step = false;  ///< GPUs were emulated, but finished no step.
  std::string bottleneck;
  std::string loader_call;  ///< Empty if there is none, as in the results of release 0.1.0.
  std::vector<std::string> loader_notes;
  std::uint64_t ranks = 0;
  std::vector<std::string> splits;
  Json json;
};

struct MergedResults {
  ClusterVerdict cluster;
  std::vector<NodeResult> nodes;  ///< The slowest first.
};

/// Throws Error unless the files are results for one dataset and demand, with each part once.
/// With `is_strict`, a node with a warning fails.
MergedResults merge_results(const std::vector<std::string>& files, bool is_strict);

}  // namespace shard::cli
