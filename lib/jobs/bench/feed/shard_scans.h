// scan_shards(): reads shards outside the timed runs, to verify or index what a Loader does not.
#pragma once

#include "jobs/bench/feed/built_indexes.h"
#include "jobs/bench/setup.h"

namespace shard {

struct ScanPlan {
  std::string_view step;  ///< A literal, for the progress display.
  std::vector<std::size_t> shards;
  std::size_t required = 0;  ///< So many shards, from the first, are scanned to their end.
  double seconds = 0;        ///< The others are scanned only until then.
};

struct ShardScan {
  SampleCounts counts;
  bool finished = false;
  bool has_errors = false;
  double verify_seconds = 0;
  /// What the index describes, if one was built.
  std::uint64_t indexed_samples = 0;
  std::uint64_t stored_bytes = 0;
  std::uint64_t uncompressed_bytes = 0;
};

/// Returns the scans that began, by shard. Their findings go to the history's FaultTracker. With
/// `indexes`, each scan adds an index of the samples that it found intact. Throws Error.
std::map<std::size_t, ShardScan> scan_shards(const BenchSetup& setup, RunHistory& history,
                                             const ScanPlan& plan, BuiltIndexes* indexes);

}  // namespace shard
