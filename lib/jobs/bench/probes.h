// Probes: short measurements at full speed, of each stage alone and of other tunings.
#pragma once

#include "jobs/bench/run/run.h"
#include "jobs/bench/verdict/verdict.h"

namespace shard {

/// Decoding time follows stored bytes far more closely than the number of samples, so a DecodeSet's
/// rate in bytes also holds for a dataset whose samples are larger or smaller on average.
struct DecodeRate {
  double stored_bytes_per_second = 0;
  double decoded_bytes_per_second = 0;
};

/// In bytes per second.
struct Probes {
  double read = 0;
  std::optional<double> verify;
  std::optional<DecodeRate> decode;
  std::optional<double> link;  ///< To all GPUs at once.
};

/// Does a little work, and returns the bytes that it covered.
using ProbeStep = std::function<std::uint64_t()>;

/// Repeats each step on a thread of its own. Returns the sum of their bytes per second.
double measure_rate(const BenchSetup& setup, const std::vector<ProbeStep>& steps);

/// The stages after reading work on data in memory. Throws Error.
Probes probe_stages(const BenchSetup& setup, RunHistory& history, const Tuning& tuning,
                    const DecodeSet& decode_set, FindingLog& findings);

/// Shrinks the images of `samples` in place, and times their decoding. Empty if none shrinks.
std::optional<Shrinkage> probe_shrinking(const BenchSetup& setup, const RunHistory& history,
                                         unsigned threads, std::span<HeldSample> samples,
                                         const Probes& probes);

/// Varies the block size, the depth and the threads in turn, and leaves the best in `tuning`. A
/// block size or depth that the options state is kept. Returns every point tried. Throws Error.
std::vector<SweepPoint> sweep(const BenchSetup& setup, RunHistory& history, Tuning& tuning);

}  // namespace shard
