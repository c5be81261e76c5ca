// Several nodes' results as one. Ranks step together, so the slowest node sets the pace of all.
#pragma once

#include <shard/replay.h>

#include "common/output.h"

namespace shard::cli {

/// What is needed of one `--json` result.
struct NodeResult {
  std::string file;
  std::string host;
  Part part;
  Verdict verdict = Verdict::measured;
  std::vector<std::string> reasons;
  Rate rate;
  std::optional<double> headroom;
  std::optional<double> utilisation;
  std::string bottleneck;
  double begin_unix_seconds = 0;  ///< Of its main run.
  double end_unix_seconds = 0;
  Json whole;
};

struct Merged {
  Verdict verdict = Verdict::measured;
  std::vector<std::string> reasons;  ///< Each names its node.
  std::vector<NodeResult> nodes;     ///< The slowest first.
  Rate pace;                         ///< The slowest node's, times the nodes.
  bool concurrent = false;           ///< Whether all ran at once, for half of the shortest run.
};

/// `node7`, or `node7 (part 3/8)`.
std::string name_of(const NodeResult& node);

/// Throws Error unless the files are results for one dataset and demand, with each part once.
Merged merge_results(const std::vector<std::string>& files);

}  // namespace shard::cli
