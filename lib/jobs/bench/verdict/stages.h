// The stage table of a ReplayResult: each stage's supply and demand, from the measurements.
#pragma once

#include "jobs/bench/probes.h"

namespace shard {

struct Measurements {
  std::optional<Probes> alone;  ///< Each stage timed by itself.
  RunResult together;           ///< All stages at once, at full speed.
  std::optional<RunResult> emulated;

  [[nodiscard]] const RunResult& main_run() const { return emulated ? *emulated : together; }
};

/// Fills in `stages`, the sizes of a sample, and the required rate of the balance.
void describe_stages(const BenchSetup& setup, const RunHistory& history,
                     const Measurements& measured, ReplayResult& result);

}  // namespace shard
