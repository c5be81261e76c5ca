#pragma once

#include "jobs/bench/device_config.h"
#include "jobs/bench/run/sample_decoder.h"

namespace shard {

/// All that the runs of one replay share.
struct BenchContext {
  /// The arguments must outlive it. Throws Error.
  BenchContext(Job& its_job, const ReplayOptions& its_options, const Workload& its_workload,
               const ShardSet& its_set, FindingLog& its_findings);

  /// How many rings a run at full speed has.
  [[nodiscard]] std::size_t rings(const Tuning& with) const;
  /// Whether memory and the limit on open files allow that many.
  [[nodiscard]] bool affords(std::size_t ring_count, const Tuning& with) const;

  Job& job;
  const ReplayOptions& options;
  const Workload& workload;
  const ShardSet& set;
  FindingLog& findings;

  EngineSelector engines;
  ScanSettings shape;
  DecodeSet excerpt;
  DeviceConfig route;
  Tuning tuning;
  image::ImageProcessor processor;
  FaultTracker faults;

  std::size_t next_shard = 0;  ///< Each run goes on from the last, and so meets data not yet read.
  DecodeCounts decoded;
  std::atomic<bool> direct_refused = false;
  std::atomic<bool> met_undecoded_image = false;
};

}  // namespace shard
