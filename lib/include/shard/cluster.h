// cluster_verdict(): combines the replay() results of several nodes that train together.
#pragma once

#include <shard/replay.h>

#include <utility>

namespace shard {

/// The part of one node's ReplayResult that the verdict rests on.
struct NodeRun {
  std::string origin;  ///< Names this result in errors: the file that it was saved in, for example.
  std::string host;
  Part part;
  std::string whole_fingerprint;
  /// Names and values of whatever must be equal on all nodes, such as the demand. In one order.
  std::vector<std::pair<std::string, std::string>> settings;
  Verdict verdict = Verdict::measured;
  std::vector<std::string> reasons;
  Rate rate;
  std::optional<double> headroom;
  double begin_unix_seconds = 0;  ///< Of the main run.
  double end_unix_seconds = 0;
};

struct ClusterVerdict {
  Verdict verdict = Verdict::measured;     ///< The worst of the nodes' verdicts.
  std::vector<std::string> reasons;        ///< Each begins with to_string() of its node.
  std::vector<std::size_t> slowest_first;  ///< Positions in `nodes`.
  Rate rate;  ///< The lowest rate times the number of nodes, since ranks step together.
  bool concurrent = false;  ///< All runs overlapped, for at least half of the shortest.
};

/// `node7`, or `node7 (part 3/8)`.
std::string to_string(const NodeRun& node);

/// Throws Error unless the nodes had the same shards and settings, and each part occurs once.
ClusterVerdict cluster_verdict(std::span<const NodeRun> nodes);

}  // namespace shard
