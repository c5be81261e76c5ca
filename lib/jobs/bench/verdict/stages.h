#pragma once

#include "jobs/bench/probes.h"
#include "jobs/bench/run/run.h"

namespace shard {

struct Measurements {
  std::optional<Probes> alone;
  RunResult together;
  std::optional<RunResult> emulated;

  [[nodiscard]] const RunResult& main_run() const { return emulated ? *emulated : together; }
};

/// Fills in the sizes of a sample, and each stage with its supply and its demand.
void describe_stages(const BenchContext& context, const Measurements& measured,
                     ReplayResult& result);

}  // namespace shard
