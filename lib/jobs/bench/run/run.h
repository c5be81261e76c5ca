// run_pipeline(): one timed run, in which workers read, verify, decode and copy samples.
#pragma once

#include "jobs/bench/emulation/timeline.h"
#include "jobs/bench/run/workers.h"

namespace shard {

inline constexpr std::uint64_t max_emulated_ranks = 256;

struct RunResult {
  double seconds = 0;
  std::uint64_t bytes = 0;
  std::uint64_t storage_bytes = 0;
  std::uint64_t samples_read = 0;
  std::uint64_t samples = 0;  ///< Delivered intact; with emulated GPUs, consumed by their steps.
  std::uint64_t rejected = 0;
  double decoded_sample_bytes = 0;  ///< The mean size of a sample on the link to the GPU.
  Tuning tuning;
  std::size_t rings = 0;
  StageSeconds stage_seconds;  ///< For one thread of each stage, on average.
  Timeline timeline;
  std::optional<Emulation> emulation;

  [[nodiscard]] Rate rate() const {
    if (seconds <= 0) return {};
    return {static_cast<double>(samples) / seconds, static_cast<double>(bytes) / seconds};
  }
};

/// Adapts `tuning` so that every emulated GPU has a ring of its own. Empty if the rings do not fit.
std::optional<Tuning> tuning_for_emulation(const BenchSetup& setup, Tuning tuning);

/// How many threads decode for each of `groups` GPUs or ranks.
std::size_t decoders_per_group(const BenchSetup& setup, unsigned threads, std::size_t groups);

/// Throws Error.
RunResult run_pipeline(const BenchSetup& setup, RunHistory& history, const RunPlan& plan);

}  // namespace shard
