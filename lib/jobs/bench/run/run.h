// run_pipeline(): one timed run, in which workers read, verify, decode and copy samples.
#pragma once

#include "jobs/bench/emulation/timeline.h"
#include "jobs/bench/run/workers.h"

namespace shard {

struct RunResult {
  double seconds = 0;
  double start_seconds = 0;  ///< Until Loaders had their first sample.
  double fetch_seconds = 0;  ///< Until their last read had ended.
  std::uint64_t bytes = 0;
  std::uint64_t fetched_bytes = 0;  ///< `bytes`, and what Loaders had read ahead at the end.
  std::uint64_t storage_bytes = 0;
  std::uint64_t samples_read = 0;
  std::uint64_t samples = 0;  ///< Delivered intact; with emulated GPUs, consumed by their steps.
  std::uint64_t rejected = 0;
  double decoded_sample_bytes = 0;  ///< The mean size of a sample on the link to the GPU.
  StageSeconds stage_seconds;       ///< For one thread of each stage, on average.
  Timeline timeline;
  std::optional<Emulation> emulation;

  [[nodiscard]] Rate rate() const {
    if (seconds <= 0) return {};
    return {static_cast<double>(samples) / seconds, static_cast<double>(bytes) / seconds};
  }

  /// The rate once Loaders have filled their shuffle buffers. They then live on those for a while,
  /// so it is never more than the rate at which they read.
  [[nodiscard]] Rate steady_rate() const {
    if (bytes == 0 || fetch_seconds <= 0 || start_seconds >= seconds) return rate();
    const double reading =
        static_cast<double>(fetched_bytes) / fetch_seconds / rate().bytes_per_second;
    const double factor = std::max(std::min(seconds / (seconds - start_seconds), reading), 1.0);
    return {factor * rate().samples_per_second, factor * rate().bytes_per_second};
  }
};

/// Empty unless every emulated GPU can have a Loader of its own, or with --gds a ring. For rings,
/// it adapts `tuning`.
std::optional<Tuning> tuning_for_emulation(const BenchSetup& setup, const RunHistory& history,
                                           Tuning tuning);

/// Throws Error.
RunResult run_pipeline(const BenchSetup& setup, RunHistory& history, const RunPlan& plan);

}  // namespace shard
