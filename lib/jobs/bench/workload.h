// Workload: the demand and the schedule of a replay, from ReplayOptions and their defaults.
#pragma once

#include <shard/replay.h>

namespace shard {

/// A run must reach both of these for a verdict.
inline constexpr double min_proof_seconds = 5;
inline constexpr double min_proof_steps = 20;

/// How long a run lasts. If both are set, it lasts until both are reached.
struct RunLength {
  double seconds = 0;
  std::uint64_t passes = 0;
};

struct RunSchedule {
  double warm_up_seconds = 0;
  double probe_seconds = 0;  ///< For each stage alone, and each point of a sweep.
  RunLength together;
  RunLength emulated;
  std::uint64_t repeats = 1;
};

struct Workload {
  std::optional<Balance> balance;  ///< Only the demand is filled in. Empty if there is no demand.
  double stored_bytes_per_second = 0;
  std::uint64_t stored_sample_bytes = 0;  ///< The preset's, or 0.
  RunSchedule schedule;
  Decode decode = Decode::none;  ///< As wanted, whatever the data holds. Never `automatic`.

  [[nodiscard]] std::uint64_t gpus() const { return balance ? balance->gpus : 0; }
};

inline bool requests_decoding(const ReplayOptions& options) {
  return options.decode == Decode::cpu || options.decode == Decode::gpu || options.crop;
}

/// Throws Error for options that contradict each other or are out of range.
Workload make_workload(const ReplayOptions& options);

}  // namespace shard
