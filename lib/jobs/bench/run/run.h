#pragma once

#include "jobs/bench/emulation/timeline.h"
#include "jobs/bench/run/workers.h"

namespace shard {

inline constexpr std::uint64_t max_emulated_ranks = 256;

struct RunPlan {
  std::string_view step;  ///< A literal, for the progress display.
  RunLength length;
  Tuning tuning;
  LastStage reach = LastStage::whole_way;
  bool emulated = false;  ///< Accelerators set the pace, each fed from shards of its own.
};

struct RunResult {
  double seconds = 0;
  std::uint64_t bytes = 0;
  std::uint64_t storage_bytes = 0;
  std::uint64_t samples_read = 0;
  std::uint64_t samples = 0;  ///< Effective; with accelerators, those that they have worked on.
  std::uint64_t rejected = 0;
  double decoded_sample_bytes = 0;  ///< On the link, on average.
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

/// The tuning with which every accelerator can have a ring of its own, if there is one.
std::optional<Tuning> tuning_for_emulation(const BenchContext& context);

/// How many threads decode for each of `groups` GPUs or ranks.
std::size_t decoders_for_each(const BenchContext& context, unsigned threads, std::size_t groups);

/// Runs the pipeline once. Throws Error.
RunResult run_pipeline(BenchContext& context, const RunPlan& plan);

}  // namespace shard
